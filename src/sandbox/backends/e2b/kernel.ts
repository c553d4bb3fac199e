import type { Execution } from '@e2b/code-interpreter';
import { RelayMissingError, retryOnRateLimit } from './e2b-errors';
import { type Frame, FrameReader } from './frames';
import type { KernelSession } from './kernel-session';

/** The relay ends a cell well before this, unless it installs. */
const CELL_TIMEOUT_MS = 60_000;
/** The kernel's name for the `Kernel` of guest/box_relay/kernel.py. */
const RELAY = 'mcp_box_relay';

export type KernelRequest =
  | { action: 'resolve' | 'install'; lines: readonly string[] }
  | {
      action: 'start';
      command: readonly string[];
      variables: Readonly<Record<string, string>>;
      go: string;
    }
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
    await this.run(cell, CELL_TIMEOUT_MS);
  }

  async request(request: KernelRequest, options: RequestOptions = {}): Promise<unknown> {
    const { timeoutMs = CELL_TIMEOUT_MS, onFrame } = options;
    const reader = new FrameReader();
    let returned: { value: unknown } | undefined;
    await this.run(`${RELAY}.run(${pythonLiteral(request)})`, timeoutMs, (text) => {
      for (const frame of reader.read(text)) {
        if (frame.kind === 'returned') returned = frame;
        else onFrame?.(frame);
      }
    });
    if (!returned) throw new Error('the kernel stopped without an answer');
    return returned.value;
  }

  /** Fails the request that is under way. Safe to repeat, and never rejects. */
  close(): Promise<void> {
    this.closing ??= this.session.release().then(this.onClosed);
    this.interrupt?.(new Error('the kernel was closed'));
    return this.closing;
  }

  private async run(
    code: string,
    timeoutMs: number,
    onText?: (text: string) => void,
  ): Promise<void> {
    const { sandbox, context } = this.session;
    const runCode = (): Promise<Execution> => {
      if (this.closing) throw new Error('the kernel was closed');
      // The SDK leaks its request timer on a refusal. The limits of calls and installs cover this.
      return sandbox.runCode(code, {
        context,
        timeoutMs,
        requestTimeoutMs: 0,
        onStdout: ({ line }) => onText?.(line),
      });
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
