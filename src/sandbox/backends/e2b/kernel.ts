import type { Execution } from '@e2b/code-interpreter';
import { pythonLiteral, RELAY } from './bootstrap';
import { patiently, RelayMissingError } from './e2b-errors';
import { type Frame, FrameReader } from './frames';
import type { Lease } from './kernel-session';

/** The relay ends a cell well before this, unless it installs. */
const CELL_TIMEOUT_MS = 60_000;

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
    private readonly lease: Lease,
    private readonly onClosed: () => void,
  ) {}

  async bootstrap(cell: string): Promise<void> {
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
    this.closing ??= this.lease.release().then(this.onClosed);
    this.interrupt?.(new Error('the kernel was closed'));
    return this.closing;
  }

  private async run(
    code: string,
    timeoutMs: number,
    onText?: (text: string) => void,
  ): Promise<void> {
    const { sandbox, context } = this.lease;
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
      patiently(runCode).then(resolve, reject);
    });
    if (!error) return;
    const isMissing = error.name === 'NameError' && error.value.includes(`'${RELAY}'`);
    throw new (isMissing ? RelayMissingError : Error)(`${error.name}: ${error.value}`);
  }
}
