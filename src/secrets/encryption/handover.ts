import {
  createHmac,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  type KeyObject,
} from 'node:crypto';
import { attempt } from '../../common/attempt';
import type { KeyHolder } from '../../storage/records/key-holders.repository';
import { decrypt, derive, encrypt } from './cipher';

// A rotation sends the new key to running servers through the store. Encrypting it with the old key
// alone would give it to whoever has that key and a later dump, which is what a rotation must prevent.
// So it is encrypted for a key pair that lives only in the receiver's memory. The old key takes part
// too, so that nobody without it can ask for the new key or send a false one.

type Envelope = NonNullable<KeyHolder['envelope']>;

export class HandoverKeyPair {
  readonly publicKey: string;
  private readonly privateKey: KeyObject;

  constructor() {
    const { publicKey, privateKey } = generateKeyPairSync('x25519');
    this.publicKey = publicKey.export({ type: 'spki', format: 'der' }).toString('base64');
    this.privateKey = privateKey;
  }

  seal(receiver: string, oldKey: string, newKey: string): Envelope {
    const sealed = encrypt(this.sharedKey(receiver, oldKey), receiver, newKey);
    return { public_key: this.publicKey, sealed };
  }

  open({ public_key, sealed }: Envelope, oldKey: string): string | undefined {
    return attempt(() => decrypt(this.sharedKey(public_key, oldKey), this.publicKey, sealed));
  }

  private sharedKey(peer: string, oldKey: string): Buffer {
    const key = Buffer.from(peer, 'base64');
    const publicKey = createPublicKey({ key, type: 'spki', format: 'der' });
    return derive(oldKey, 'handover', diffieHellman({ privateKey: this.privateKey, publicKey }));
  }
}

export function proofOfKey(key: string, publicKey: string): string {
  return createHmac('sha256', derive(key, 'holder')).update(publicKey).digest('base64');
}

export function holdsKey({ proofs, public_key }: KeyHolder, key: string): boolean {
  return proofs.includes(proofOfKey(key, public_key));
}
