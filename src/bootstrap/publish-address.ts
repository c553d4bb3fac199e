import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:http';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { type INestApplication, Logger } from '@nestjs/common';
import { AdminKey } from '../access/admin-key';
import { attempt } from '../common/attempt';
import { type Listen, Settings } from '../config/settings';
import { reachableHost } from '../http/urls';
import {
  addressDirectory,
  CHALLENGE_HEADER,
  PROOF_HEADER,
  proofOf,
  type ServerAddressFile,
} from './server-address-file';

/** Lets the client commands on this machine find this server, for as long as it runs. */
export function publishAddress(app: INestApplication, address: Listen, envFile: string): void {
  const key = app.get(AdminKey);
  const addressFile: ServerAddressFile = {
    url: `http://${reachableHost(address)}:${address.adminPort}`,
    started: Date.now(),
    secret: randomBytes(32).toString('base64url'),
    keyFile: key.file,
    envFile,
  };
  answerChallenges(app.getHttpServer() as Server, addressFile.secret, key.value);

  const directory = addressDirectory(app.get(Settings).home);
  // Several servers, even on several machines, may share a home.
  const file = join(
    directory,
    encodeURIComponent(`${hostname()}-${address.host}-${address.adminPort}`),
  );
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify(addressFile), { mode: 0o600 });
    process.once('exit', () => attempt(() => rmSync(file)));
  } catch (error) {
    new Logger('Box').warn(
      `Commands such as "mcp-box ls" will need --url: ${(error as Error).message}`,
    );
  }
}

function answerChallenges(server: Server, secret: string, adminKey: string): void {
  server.prependListener('request', ({ headers, socket }, response) => {
    const nonce = headers[CHALLENGE_HEADER];
    if (typeof nonce !== 'string') return;
    const challenge = { nonce, address: socket.localAddress, port: socket.localPort };
    response.setHeader(
      PROOF_HEADER,
      `${proofOf(secret, challenge)} ${proofOf(secret, challenge, adminKey)}`,
    );
  });
}
