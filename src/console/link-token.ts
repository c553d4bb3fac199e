import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

export interface Link {
  readonly id: string;
  /** In milliseconds since 1970. */
  readonly expiresAt: number;
  /** The id of the caller who asked for it. */
  readonly madeBy: string;
}

const SIGNATURE_BYTES = 16;

function signatureOf(payload: string, secret: string): string {
  const digest = createHmac('sha256', secret).update(`console link ${payload}`).digest();
  return digest.subarray(0, SIGNATURE_BYTES).toString('base64url');
}

/** Signed, not stored: a start writes nothing, and any replica with the same secret can read it. */
export function newToken({ expiresAt, madeBy }: Omit<Link, 'id'>, secret: string): string {
  const id = randomBytes(6).toString('base64url');
  const payload = `${id}.${expiresAt.toString(36)}.${Buffer.from(madeBy).toString('base64url')}`;
  return `${payload}.${signatureOf(payload, secret)}`;
}

/** Undefined where this secret did not sign the token. */
export function linkIn(token: string, secret: string): Link | undefined {
  const [id = '', expiry = '', maker = ''] = token.split('.');
  const payload = `${id}.${expiry}.${maker}`;
  const expected = Buffer.from(`${payload}.${signatureOf(payload, secret)}`);
  const given = Buffer.from(token);
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
  return {
    id,
    expiresAt: parseInt(expiry, 36),
    madeBy: Buffer.from(maker, 'base64url').toString(),
  };
}
