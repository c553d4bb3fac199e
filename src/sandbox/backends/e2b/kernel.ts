import { type Context, type Execution, type RunCodeOpts, Sandbox } from '@e2b/code-interpreter';
import { Logger } from '@nestjs/common';
import { NotFoundError } from 'e2b';
import type { Settings } from '../../../config/settings';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { selfHostedUrl } from './e2b-deployment';
import {
  explainE2bFailure,
  RelayMissingError,
  retryOnRateLimit,
  wasAlreadyGone,
} from './e2b-errors';
import type { EgressRules } from './e2b-network';
import { type Frame, FrameReader } from './frames';

const REQUEST_TIMEOUT_MS = 30_000;
/** Two renewals in a row may fail without harm. */
const RENEWALS_PER_LIFETIME = 4;

const logger = new Logger('E2B');

/** A kernel that nobody else uses. */
interface KernelSession {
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
  const remove = (): Promise<void> => sandbox.removeCodeContext(context);
  return { sandbox, context, release: () => end(`the context ${context.id}`, remove) };
}

async function end(name: string, request: () => Promise<unknown>): Promise<void> {
  try {
    await retryOnRateLimit(request);
  } catch (error) {
    if (!wasAlreadyGone(error)) logger.warn(`Could not end ${name}: ${explainE2bFailure(error)}.`);
  }
}

/** The relay ends a cell well before this, unless it installs. */
const CELL_TIMEOUT_MS = 60_000;
/** The kernel's name for the `Kernel` of guest/box_relay/kernel.py. */
const RELAY = 'mcp_box_relay';

export type PipAction = 'resolve' | 'install' | 'download' | 'build' | 'installWheels';

type KernelRequest =
  | { action: PipAction; lines: readonly string[] }
  | { action: 'readWheel'; name: string; offset: number; bytes: number }
  | { action: 'appendToWheel'; name: string; data: string }
  | { action: 'start'; command: string[]; variables: Record<string, string>; go: string }
  | { action: 'exchange'; data: string };

interface RequestOptions {
  readonly timeoutMs?: number;
  readonly onFrame?: (frame: Frame) => void;
}

/** The host's half of guest/box_relay/kernel.py. It takes one request at a time. */
export class Kernel {
  private closing?: Promise<void>;
  private interrupt?: (reason: Error) => void;

  constructor(
    private readonly session: KernelSession,
    private readonly onClosed: () => void,
  ) {}

  /** The first cell brings the guest's files: a self-hosted server has no other way in. */
  async bootstrap(files: readonly { name: string; text: string }[]): Promise<void> {
    const cell = `import base64, json, pathlib, sys, tempfile
if sys.version_info < (3, 10):
    raise RuntimeError("tools need Python 3.10 or later, not " + sys.version.split()[0])
root = tempfile.mkdtemp(prefix="mcp-box-worker-")
for file in json.loads(base64.b64decode(${pythonLiteral(files)})):
    path = pathlib.Path(root, "guest", file["name"].replace("\\\\", "/"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file["text"].encode())
sys.path.insert(0, root + "/guest")
from box_relay.kernel import Kernel
${RELAY} = Kernel(root)
`;
    await this.run(cell);
  }

  async request(request: KernelRequest, options: RequestOptions = {}): Promise<unknown> {
    const { timeoutMs, onFrame } = options;
    const reader = new FrameReader();
    let returned: { value: unknown } | undefined;
    const onStdout = ({ line }: { line: string }): void => {
      for (const frame of reader.read(line)) {
        if (frame.kind === 'returned') returned = frame;
        else onFrame?.(frame);
      }
    };
    await this.run(`${RELAY}.run(${pythonLiteral(request)})`, { timeoutMs, onStdout });
    if (!returned) throw new Error('the kernel stopped without an answer');
    return returned.value;
  }

  /** E2B enforces the rules outside the sandbox, for connections that are made from now on. */
  async restrictNetwork(rules: EgressRules): Promise<void> {
    try {
      await retryOnRateLimit(() => this.session.sandbox.updateNetwork(rules));
    } catch (cause) {
      const reason = explainE2bFailure(cause);
      const message = `The policy's network rules could not be set in E2B, so nothing was run: ${reason}.`;
      throw new SandboxUnavailableError(message, { cause });
    }
  }

  /** Fails the request that is under way. Safe to repeat, and never rejects. */
  close(): Promise<void> {
    this.closing ??= this.session.release().then(this.onClosed);
    this.interrupt?.(new Error('the kernel was closed'));
    return this.closing;
  }

  private async run(
    code: string,
    { timeoutMs = CELL_TIMEOUT_MS, onStdout }: RunCodeOpts = {},
  ): Promise<void> {
    const { sandbox, context } = this.session;
    const runCode = (): Promise<Execution> => {
      if (this.closing) throw new Error('the kernel was closed');
      // The SDK leaks its request timer on a refusal. The limits of calls and installs cover this.
      return sandbox.runCode(code, { context, timeoutMs, requestTimeoutMs: 0, onStdout });
    };
    // `runCode` takes no signal.
    const { error } = await new Promise<Execution>((resolve, reject) => {
      this.interrupt = reject;
      retryOnRateLimit(runCode).then(resolve, reject);
    });
    if (!error) return;
    const isMissing = error.name === 'NameError' && error.value.includes(`'${RELAY}'`);
    throw new (isMissing ? RelayMissingError : Error)(`${error.name}: ${error.value}`);
  }
}

/** A Python string that holds JSON. Base64 keeps it from IPython's magics, and from being code. */
function pythonLiteral(value: unknown): string {
  return `"${Buffer.from(JSON.stringify(value)).toString('base64')}"`;
}
