import { type Context, Sandbox } from '@e2b/code-interpreter';
import { Logger } from '@nestjs/common';
import { NotFoundError } from 'e2b';
import type { Settings } from '../../../config/settings';
import { selfHostedUrl } from './e2b-deployment';
import { explainE2bFailure, retryOnRateLimit, wasAlreadyGone } from './e2b-errors';

const REQUEST_TIMEOUT_MS = 30_000;
/** Two renewals in a row may fail without harm. */
const RENEWALS_PER_LIFETIME = 4;

const logger = new Logger('E2B');

/** A kernel that nobody else uses. */
export interface KernelSession {
  readonly sandbox: Sandbox;
  readonly context?: Context;
  /** Ends the kernel. Never rejects. */
  release(): Promise<void>;
}

/** A whole sandbox, renewed for as long as it is held. */
export async function openSandbox(settings: Settings['e2b']): Promise<KernelSession> {
  const { apiKey, apiUrl, sandboxUrl, template, lifetimeSeconds } = settings;
  const timeoutMs = lifetimeSeconds * 1000;
  const sandbox = await retryOnRateLimit(() =>
    Sandbox.create({
      ...{ apiKey, apiUrl, sandboxUrl, template, timeoutMs },
      debug: false,
      requestTimeoutMs: REQUEST_TIMEOUT_MS,
      metadata: { owner: 'mcp-box' },
      // Otherwise anyone who learns the sandbox's address can run code in it.
      network: { allowPublicTraffic: false },
    }),
  );
  const name = `the sandbox ${sandbox.sandboxId}`;
  const renewal = setInterval(() => {
    sandbox.setTimeout(timeoutMs).catch((error: unknown) => {
      if (error instanceof NotFoundError) clearInterval(renewal);
      else logger.warn(`Could not renew ${name}: ${explainE2bFailure(error)}.`);
    });
  }, timeoutMs / RENEWALS_PER_LIFETIME).unref();

  const release = (): Promise<void> => {
    clearInterval(renewal);
    return end(name, () => sandbox.kill());
  };
  return { sandbox, release };
}

/** A context on the one self-hosted server, where calls would otherwise share a kernel. */
export async function openContext(settings: Settings['e2b']): Promise<KernelSession> {
  const sandbox = await Sandbox.create({
    debug: true,
    sandboxUrl: selfHostedUrl(settings),
    requestTimeoutMs: REQUEST_TIMEOUT_MS,
  });
  const context = await retryOnRateLimit(() => sandbox.createCodeContext({ language: 'python' }));
  const release = (): Promise<void> =>
    end(`the context ${context.id}`, () => sandbox.removeCodeContext(context));
  return { sandbox, context, release };
}

async function end(name: string, request: () => Promise<unknown>): Promise<void> {
  try {
    await retryOnRateLimit(request);
  } catch (error) {
    if (!wasAlreadyGone(error)) logger.warn(`Could not end ${name}: ${explainE2bFailure(error)}.`);
  }
}
