import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:http';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { type INestApplication, Logger } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { AdminKey } from '../access/admin-key';
import { ADMIN } from '../access/caller';
import { whyKeyIsAlwaysNeeded } from '../access/trust';
import { attempt } from '../common/attempt';
import { clientSettings } from '../common/client-settings';
import { VERSION } from '../common/version';
import { type Listen, Settings } from '../config/settings';
import { LINK_MINUTES, SignInService } from '../console/sign-in.service';
import { MCP_PORT } from '../gateway/mcp-gateway.module';
import { listen } from '../http/listener';
import { SlowReaders } from '../http/slow-readers';
import { mcpUrls, reachableHost } from '../http/urls';
import { SandboxService } from '../sandbox/sandbox.service';
import { Store } from '../storage/store';
import { logWarnings, startApplication } from './application';
import {
  addressDirectory,
  CHALLENGE_HEADER,
  PROOF_HEADER,
  proofOf,
  type ServerAddressFile,
} from './server-address-file';
import { stopOnSignals } from './shutdown';

export async function serve(address: Listen): Promise<void> {
  const envFile = resolve('.env');
  const app = await startApplication({ envFile, listen: address });
  stopOnSignals(app);
  const ports = [
    [app.get<FastifyInstance>(MCP_PORT), address.mcpPort],
    [app.getHttpAdapter().getInstance(), address.adminPort],
  ] as const;
  const slowReaders = new SlowReaders(app.get(Settings).limits);
  for (const [fastify, port] of ports) {
    await fastify.ready();
    slowReaders.watch(fastify.server);
    await listen(fastify.server, address.host, port);
  }
  publishAddress(app, address, envFile);
  process.stdout.write(startSummary(app, address));
  logWarnings(app);
}

/** Lets the client commands on this machine find this server, for as long as it runs. */
function publishAddress(app: INestApplication, address: Listen, envFile: string): void {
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

function startSummary(app: INestApplication, address: Listen): string {
  const settings = app.get(Settings);
  const sandbox = app.get(SandboxService).status;
  const host = reachableHost(address);
  const { mcp, sse } = mcpUrls(settings, host);
  const admin = `http://${host}:${address.adminPort}`;
  const keyFile = app.get(AdminKey).file;
  const link = app.get(SignInService).newLink(ADMIN);
  const canSignIn = settings.oauth.issuer !== undefined;
  const needs_key = !canSignIn && whyKeyIsAlwaysNeeded(settings) !== undefined;
  const { claude } = clientSettings({ mcp_url: mcp, needs_key }, needs_key ? '<admin key>' : '');
  return `
MCP Box ${VERSION} is serving.

  MCP        ${mcp}  (older clients: ${sse})
  Admin      ${admin}
  Store      ${app.get(Store).description}
  Sandbox    ${sandbox.name}${sandbox.problem ? ', which does not work here: see the warning' : ''}
  Admin key  ${keyFile ? `in ${keyFile}` : 'from MCP_BOX_ADMIN_KEY'}

Open the console. This link signs you in once, within ${LINK_MINUTES} minutes:

  ${admin}${link.path}

Settings for an MCP client:

  ${JSON.stringify(claude.http.settings)}

`;
}
