import { Injectable, Logger } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { RemoteCommand, RemoteExit } from '../remote/remote-command';
import { RemoteShell } from '../remote/remote-shell.service';

export interface Outcome extends RemoteExit {
  readonly seconds: number;
  readonly timedOut: boolean;
  /** Whether the host confirmed the end of the processes; null where they ended by themselves. */
  readonly terminated: boolean | null;
}

export function describeTermination(confirmed: boolean | null): string {
  return confirmed
    ? 'The host confirmed that its processes have ended.'
    : 'The host did not confirm that its processes have ended; they may still run.';
}

/** Runs one command to its end, its time limit, or its cancellation. */
@Injectable()
export class CommandService {
  private readonly logger = new Logger('Hosts');

  constructor(
    private readonly shell: RemoteShell,
    private readonly settings: Settings,
  ) {}

  /** The seconds that a command gets. */
  timeLimit(requested?: number | null): number {
    const { runSeconds, maxRunSeconds } = this.settings.hostops;
    if (!requested) return Math.min(runSeconds, maxRunSeconds);
    if (requested <= maxRunSeconds) return requested;
    throw new ToolFailure(
      `The timeout ${requested} is above HOSTOPS_MCP_MAX_COMMAND_TIMEOUT=${maxRunSeconds}. ` +
        'Use start for a longer command.',
    );
  }

  async run(command: RemoteCommand, seconds: number, signal: AbortSignal): Promise<Outcome> {
    if (signal.aborted) throw new ToolFailure('The call was cancelled. Nothing was run.');
    const startedAt = performance.now();
    const remote = await this.shell.start(command);

    let timedOut = false;
    let termination: Promise<boolean> | undefined;
    const stop = (): void => void (termination ??= remote.terminate());
    const timer = setTimeout(() => {
      timedOut = true;
      stop();
    }, seconds * 1000);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();

    const exit = await remote.ended.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
    });
    // With no exit code and no stop of ours, the server's shutdown ended it.
    if (exit.exitCode === null) stop();
    const terminated = (await termination) ?? null;
    if (termination && !timedOut) {
      // A client that cancels reads no result, so the log says it too.
      const detail = describeTermination(terminated);
      this.logger.log(`A command on ${command.host} was cancelled. ${detail}`);
      throw new ToolFailure(`The call was cancelled. ${detail}`);
    }
    const elapsed = Math.round(performance.now() - startedAt) / 1000;
    const exitCode = timedOut ? null : exit.exitCode;
    return { ...exit, exitCode, seconds: elapsed, timedOut, terminated };
  }
}
