import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { Injectable, Logger, type OnApplicationShutdown } from '@nestjs/common';
import { attempt } from '../../common/attempt';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';

const KILL_AFTER_MS = 2000;
const DRAIN_MS = 50;
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;

export interface RunOptions {
  /** Added to the server's own environment. */
  readonly env?: NodeJS.ProcessEnv;
  readonly timeoutSeconds: number;
  readonly signal?: AbortSignal;
  readonly stdin?: string | Buffer;
}

export interface RunResult {
  /** Null when a signal ended the process. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  readonly timedOut: boolean;
}

/** Starts OpenSSH's programs without a terminal, so that they cannot prompt. */
@Injectable()
export class Processes implements OnApplicationShutdown {
  private readonly logger = new Logger(Processes.name);
  private readonly env = { ...process.env, SSH_ASKPASS_REQUIRE: 'never' };
  private readonly running = new Set<() => void>();

  constructor(private readonly settings: Settings) {}

  spawn(
    program: string,
    args: readonly string[],
    env?: NodeJS.ProcessEnv,
  ): ChildProcessWithoutNullStreams {
    // A session of its own has no terminal to ask on.
    const child = spawn(program, args, { env: { ...this.env, ...env }, detached: true });
    // A ControlMaster or a proxy may keep the pipes open much longer. One more poll drains them.
    child.once('exit', () => setTimeout(() => setImmediate(closePipes, child), DRAIN_MS));
    // A child that exits without reading its input says why in its exit status.
    child.stdin?.on('error', () => undefined);
    this.record(child, program, args);
    return child;
  }

  /** Resolves on a time-out or an abort too, once the process has ended. */
  async run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    const { timeoutSeconds, signal, stdin } = options;
    if (signal?.aborted) throw new ToolFailure(CANCELLED);
    const child = this.spawn(program, args, options.env);
    const closed = whenClosed(child);
    if (child.pid === undefined) await closed;
    // A master's proxy stays in the group of the ssh that started it, and serves other calls.
    const target = Number(child.pid) * (args.includes('ControlMaster=auto') ? 1 : -1);
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    let timedOut = false;
    const stop = (): void => {
      // The process may have ended already.
      attempt(() => process.kill(target, 'SIGTERM'));
      timers.push(setTimeout(() => attempt(() => process.kill(target, 'SIGKILL')), KILL_AFTER_MS));
    };
    const expire = (): void => {
      timedOut = true;
      stop();
    };
    const timers = [setTimeout(expire, timeoutSeconds * 1000)];
    signal?.addEventListener('abort', stop);
    this.running.add(stop);
    child.once('exit', () => {
      timers.forEach(clearTimeout);
      signal?.removeEventListener('abort', stop);
      this.running.delete(stop);
    });
    child.stdin.end(stdin);
    await closed;
    return { code: timedOut ? null : child.exitCode, stdout: stdout(), stderr: stderr(), timedOut };
  }

  onApplicationShutdown(): void {
    for (const stop of this.running) stop();
  }

  /** Commands may hold secrets, so only the host is taken from the arguments. */
  private record(child: ChildProcess, program: string, args: readonly string[]): void {
    const file = this.settings.hostops.debugLog;
    if (!file) return;
    const host = args.includes('--') ? args[args.indexOf('--') + 1] : '-';
    const started = performance.now();
    child.once('exit', (code, signal) => {
      const milliseconds = Math.round(performance.now() - started);
      const line = `${new Date().toISOString()} ${program} ${host} exit=${code ?? signal} ${milliseconds}ms\n`;
      appendFile(file, line, { mode: 0o600 }).catch((error: Error) =>
        this.logger.warn(`Cannot write HOSTOPS_MCP_DEBUG_LOG: ${error.message}`),
      );
    });
  }
}

function collect(stream: Readable): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream.on('data', (chunk: Buffer) => {
    if (bytes < MAX_OUTPUT_BYTES) chunks.push(chunk);
    bytes += chunk.length;
  });
  return () => Buffer.concat(chunks).toString();
}

export function closePipes(child: ChildProcess): void {
  for (const pipe of child.stdio) pipe?.destroy();
}

/** Resolves once the child has ended and its output is read. Rejects if it could not start. */
export async function whenClosed(child: ChildProcess): Promise<void> {
  await once(child, 'close').catch((error: NodeJS.ErrnoException) => {
    throw new ToolFailure(
      error.code === 'ENOENT'
        ? `${child.spawnfile} is not installed where MCP Box runs. Install the package openssh-client (openssh-clients on Fedora).`
        : `Could not start ${child.spawnfile}: ${error.message}`,
    );
  });
}
