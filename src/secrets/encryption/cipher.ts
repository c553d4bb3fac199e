import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { attempt } from '../../common/attempt';
import type { StoredSecret } from '../../storage/records/secrets.repository';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function newEncryptionKey(): string {
  return randomBytes(32).toString('base64');
}

export function derive(key: string, purpose: string, salt: string | Buffer = ''): Buffer {
  return Buffer.from(hkdfSync('sha256', key, salt, `mcp-box ${purpose}`, 32));
}

export function fingerprintOf(key: string): string {
  return derive(key, 'fingerprint').toString('hex', 0, 16);
}

/** The text opens only under the same label, so it cannot be moved to another secret's name. */
export function encrypt(derivedKey: Buffer, label: string, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, derivedKey, nonce);
  cipher.setAAD(Buffer.from(label));
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
}

/** Undefined where it was encrypted with another key, or has been altered. */
export function decrypt(derivedKey: Buffer, label: string, sealed: string): string | undefined {
  return attempt(() => {
    const bytes = Buffer.from(sealed, 'base64');
    const nonce = bytes.subarray(0, NONCE_BYTES);
    const decipher = createDecipheriv(CIPHER, derivedKey, nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(label));
    decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const body = bytes.subarray(NONCE_BYTES + TAG_BYTES);
    return Buffer.concat([decipher.update(body), decipher.final()]).toString();
  });
}

export function sealSecret(key: string, name: string, value: string): string {
  return encrypt(derive(key, 'secrets'), name, value);
}

/** Undefined where none of the keys opens it. */
export function openSecret(
  keys: Iterable<string>,
  name: string,
  { sealed, next }: StoredSecret,
): string | undefined {
  for (const key of keys) {
    const derived = derive(key, 'secrets');
    const value = decrypt(derived, name, sealed) ?? decrypt(derived, name, next ?? '');
    if (value !== undefined) return value;
  }
  return undefined;
}
