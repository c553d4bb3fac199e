import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { appendFile } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { Injectable, Logger, type OnApplicationShutdown } from '@nestjs/common';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';

const KILL_AFTER_MS = 2000;
const DRAIN_MS = 50;
const MAX_OUTPUT_BYTES = 4 * 1024 * 1024;

export interface SpawnOptions {
  /** Added to the server's own environment. */
  readonly env?: NodeJS.ProcessEnv;
}

export interface RunOptions extends SpawnOptions {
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

/** What to tell the caller when a child process emits `error`. */
function spawnFailure(program: string, error: NodeJS.ErrnoException): ToolFailure {
  return new ToolFailure(
    error.code === 'ENOENT'
      ? `${program} is not installed where MCP Box runs. Install the package openssh-client (openssh-clients on Fedora).`
      : `Could not start ${program}: ${error.message}`,
  );
}

/** Starts OpenSSH's programs where they can prompt nobody. */
@Injectable()
export class Processes implements OnApplicationShutdown {
  private readonly logger = new Logger(Processes.name);
  private readonly env = { ...process.env, SSH_ASKPASS_REQUIRE: 'never' };
  private readonly running = new Set<() => void>();

  constructor(private readonly settings: Settings) {}

  /** A failure to start comes as the child's `error` event, with a `ToolFailure`'s message. */
  spawn(
    program: string,
    args: readonly string[],
    options: SpawnOptions = {},
  ): ChildProcessWithoutNullStreams {
    const env = options.env ? { ...this.env, ...options.env } : this.env;
    // A session of its own has no terminal to ask on.
    const child = spawn(program, args, { env, detached: true });
    child.on('error', (error) => (error.message = spawnFailure(program, error).message));
    // A child that exits without reading its input says why in its exit status.
    child.stdin?.on('error', () => undefined);
    this.record(child, program, args);
    return child;
  }

  /** Resolves on a time-out or an abort too, once the process has ended. */
  run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    const { timeoutSeconds, signal, stdin } = options;
    if (signal?.aborted) return Promise.reject(new ToolFailure(CANCELLED));
    return new Promise((resolve, reject) => {
      const child = this.spawn(program, args, options);
      if (child.pid === undefined) {
        child.once('error', (error) => reject(new ToolFailure(error.message)));
        return;
      }
      // A master's proxy stays in the group of the ssh that started it, and serves other calls.
      const target = args.includes('ControlMaster=auto') ? child.pid : -child.pid;
      const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
      let timedOut = false;
      const stop = (): void => {
        kill(target, 'SIGTERM');
        timers.push(setTimeout(() => kill(target, 'SIGKILL'), KILL_AFTER_MS));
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
        // A master or a proxy may hold the pipes for long after. One more poll reads what is in them.
        const release = (): void => child.stdio.forEach((pipe) => pipe?.destroy());
        timers.push(setTimeout(() => setImmediate(release), DRAIN_MS));
      });
      child.once('close', (code) => {
        timers.forEach(clearTimeout);
        resolve({ code: timedOut ? null : code, stdout: stdout(), stderr: stderr(), timedOut });
      });
      child.stdin.end(stdin);
    });
  }

  onApplicationShutdown(): void {
    for (const stop of this.running) stop();
  }

  /** Commands may hold secrets, so only the host is taken from the arguments. */
  private record(
    child: ChildProcessWithoutNullStreams,
    program: string,
    args: readonly string[],
  ): void {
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

function kill(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}
