import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Caller } from '../access/caller';

export interface Link {
  readonly id: string;
  /** In milliseconds since 1970. */
  readonly expiresAt: number;
  /** The id of the caller who asked for it. */
  readonly madeBy: string;
  /** What the store does not know of that caller: which of a key's secrets it used, or what its token says. */
  readonly holder?: Pick<Caller, 'name' | 'expiresAt' | 'generation' | 'roles'> & {
    /** A token that is an admin only through one of its roles. */
    readonly needsRole?: boolean;
    /** A token that may approve without any role. */
    readonly approves?: boolean;
  };
}

const SIGNATURE_BYTES = 16;

function signatureOf(payload: string, secret: string): string {
  const digest = createHmac('sha256', secret).update(`console link ${payload}`).digest();
  return digest.subarray(0, SIGNATURE_BYTES).toString('base64url');
}

/** Signed, not stored: a start writes nothing, and any replica with the same secret can read it. */
export function newToken({ expiresAt, madeBy, holder }: Omit<Link, 'id'>, secret: string): string {
  const id = randomBytes(6).toString('base64url');
  const maker = holder ? [madeBy, JSON.stringify(holder)] : [madeBy];
  const encoded = maker.map((text) => Buffer.from(text).toString('base64url'));
  const payload = [id, expiresAt.toString(36), ...encoded].join('.');
  return `${payload}.${signatureOf(payload, secret)}`;
}

/** Undefined where this secret did not sign the token. */
export function linkIn(token: string, secret: string): Link | undefined {
  const parts = token.split('.').slice(0, -1);
  const payload = parts.join('.');
  const expected = Buffer.from(`${payload}.${signatureOf(payload, secret)}`);
  const given = Buffer.from(token);
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
  const [id = '', expiry = '', ...maker] = parts;
  const [madeBy = '', json] = maker.map((part) => Buffer.from(part, 'base64url').toString());
  const holder = json === undefined ? undefined : (JSON.parse(json) as Link['holder']);
  return { id, expiresAt: parseInt(expiry, 36), madeBy, holder };
}
