// How a client command finds the server on its own machine, and knows that it is the real one.
import { createHmac } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../common/attempt';

export const CHALLENGE_HEADER = 'x-mcp-box-challenge';
export const PROOF_HEADER = 'x-mcp-box-proof';

/** What a running server leaves in its home, for its owner alone to read. */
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
 * Shows that a server knows the secret, and the key if one is given. It names the address and the
 * port, so that something which relays the challenge to the real server gains nothing.
 */
export function proofOf(secret: string, { nonce, address, port }: Challenge, key = ''): string {
  const subject = JSON.stringify([nonce, address?.replace(/^::ffff:/, ''), port, key]);
  return createHmac('sha256', secret).update(subject).digest('base64url');
}

/** Newest first, and only files that can be read and trusted. Some may be of killed servers. */
export function readAddressFiles(home: string): ServerAddressFile[] {
  const directory = addressDirectory(home);
  return (attempt(() => readdirSync(directory)) ?? [])
    .flatMap((name) => attempt(() => readAddressFile(join(directory, name))) ?? [])
    .sort((a, b) => b.started - a.started);
}

function readAddressFile(file: string): ServerAddressFile | undefined {
  // The working directory may be one where anybody can leave a file that names a server of theirs.
  const { uid, mode } = lstatSync(file);
  const isTrusted = uid === 0 || uid === process.getuid?.() || uid === ownerOfInstallation();
  if (!isTrusted || mode & 0o022) return undefined;
  const found = JSON.parse(readFileSync(file, 'utf8')) as ServerAddressFile;
  return URL.canParse(found.url) && typeof found.secret === 'string' ? found : undefined;
}

/** Whoever can change this very program is trusted already. */
function ownerOfInstallation(): number {
  return lstatSync(__dirname).uid;
}
