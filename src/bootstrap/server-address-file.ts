// How a client command finds the server on its own machine, and knows that it is the real one.
import { createHmac } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../common/attempt';

export const CHALLENGE_HEADER = 'x-mcp-box-challenge';
export const PROOF_HEADER = 'x-mcp-box-proof';

/** The address file that a running server writes to its home, readable only by its owner. */
export interface ServerAddressFile {
  readonly url: string;
  readonly started: number;
  /** New at each start, so whatever takes the port of a dead server cannot know it. */
  readonly secret: string;
  /** Where the admin key is: in a file of its own, or else perhaps in the `.env`. */
  readonly keyFile?: string;
  readonly envFile: string;
}

/** A challenge, and the server's end of the connection that carried it. */
interface Challenge {
  readonly nonce: string;
  readonly address?: string;
  readonly port?: number;
}

export function addressDirectory(home: string): string {
  return join(home, 'data', 'run');
}

/**
 * Proves that a server knows the secret, and the key if one is given. The proof covers the address
 * and the port, so relaying the challenge to the real server does not work.
 */
export function proofOf(secret: string, { nonce, address, port }: Challenge, key = ''): string {
  const subject = JSON.stringify([nonce, address?.replace(/^::ffff:/, ''), port, key]);
  return createHmac('sha256', secret).update(subject).digest('base64url');
}

/** The readable, trusted address files, newest first. Some may be left over from killed servers. */
export function readAddressFiles(home: string): ServerAddressFile[] {
  const directory = addressDirectory(home);
  return (attempt(() => readdirSync(directory)) ?? [])
    .flatMap((name) => attempt(() => readAddressFile(join(directory, name))) ?? [])
    .sort((a, b) => b.started - a.started);
}

function readAddressFile(file: string): ServerAddressFile | undefined {
  // The working directory may be world-writable, so anyone could plant a file for their own server.
  const { uid, mode } = lstatSync(file);
  const isTrusted = uid === 0 || uid === process.getuid?.() || uid === ownerOfInstallation();
  if (!isTrusted || mode & 0o022) return undefined;
  const found = JSON.parse(readFileSync(file, 'utf8')) as ServerAddressFile;
  return URL.canParse(found.url) && typeof found.secret === 'string' ? found : undefined;
}

/** The installation's owner can change this program, and so is already trusted. */
function ownerOfInstallation(): number {
  return lstatSync(__dirname).uid;
}
