import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { join, resolve } from 'node:path';
import {
  CHALLENGE_HEADER,
  PROOF_HEADER,
  proofOf,
  readAddressFiles,
  type ServerAddressFile,
} from '../../bootstrap/server-address-file';
import { attempt } from '../../common/attempt';
import { parseEnvFile } from '../../config/env-file';
import { homeDirectory } from '../../config/settings';
import { type Connection, sendRequest } from './connection';

const PROOF_SECONDS = 10;

interface LocalServer extends Connection {
  readonly home: string;
  readonly agent: Agent;
}

function variablesIn(envFile: string): Record<string, string> {
  return attempt(() => parseEnvFile(readFileSync(envFile))) ?? {};
}

/** `MCP_BOX_HOME` if it is set, or else every home that a server may have defaulted to. */
export function likelyHomes(): string[] {
  const { env } = process;
  if (env.MCP_BOX_HOME?.trim()) return [homeDirectory(env)];
  const named = homeDirectory({ ...env, MCP_BOX_HOME: variablesIn('.env').MCP_BOX_HOME });
  const checkout = join(__dirname, '..', '..', '..');
  return [...new Set([named, resolve(), homeDirectory(env), checkout])];
}

/** The first server that runs in one of these homes, and is at `url` if that is given. */
export async function findLocalServer(
  homes: readonly string[],
  url?: URL,
): Promise<LocalServer | undefined> {
  for (const home of homes) {
    for (const addressFile of readAddressFiles(home)) {
      const announced = new URL(addressFile.url);
      if (url && (url.port !== announced.port || url.protocol !== announced.protocol)) continue;
      // A server on 0.0.0.0 calls itself localhost, but is not the one at ::1.
      const address = !url && announced.hostname === 'localhost' ? '127.0.0.1' : undefined;
      const connection = {
        url: url ?? announced,
        address,
        agent: new Agent({ keepAlive: true, maxSockets: 1 }),
      };
      const proven = await challenge(connection, addressFile).catch(() => undefined);
      if (proven) return { ...connection, ...proven, home };
      connection.agent.destroy();
    }
  }
  return undefined;
}

/** Sends no key. Returns the admin key only if the server proves that it already has that key. */
async function challenge(
  connection: Connection,
  addressFile: ServerAddressFile,
): Promise<Pick<Connection, 'key' | 'socket'> | undefined> {
  const nonce = randomUUID();
  const response = await sendRequest(connection, {
    method: 'HEAD',
    path: '/healthz',
    headers: { [CHALLENGE_HEADER]: nonce },
    silenceSeconds: PROOF_SECONDS,
  });
  const { socket } = response;
  const { remoteAddress: address, remotePort: port, localAddress } = socket;
  await once(response.resume(), 'end');

  const [ofServer, ofKey] = String(response.headers[PROOF_HEADER]).split(' ');
  const expected = (key?: string): string =>
    proofOf(addressFile.secret, { nonce, address, port }, key);
  const isThisMachine = address === localAddress || address?.startsWith('127.');
  if (!isThisMachine || ofServer !== expected()) return undefined;
  return { socket, key: likelyKeys(addressFile).find((key) => ofKey === expected(key)) };
}

function likelyKeys({ keyFile, envFile }: ServerAddressFile): string[] {
  const keys = keyFile
    ? [attempt(() => readFileSync(keyFile, 'utf8'))]
    : [process.env.MCP_BOX_ADMIN_KEY, variablesIn(envFile).MCP_BOX_ADMIN_KEY];
  return keys.flatMap((key) => key?.trim() ?? []);
}
