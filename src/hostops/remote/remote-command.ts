import { ToolFailure } from '../../common/tool-error';
import type { SudoMode } from '../shell/runs-sudo';
import type { Route } from '../ssh/host';

export type StreamName = 'stdout' | 'stderr';
export type PerStream<Value> = Readonly<Record<StreamName, Value>>;

export function perStream<Value>(valueOf: (stream: StreamName) => Value): PerStream<Value> {
  return { stdout: valueOf('stdout'), stderr: valueOf('stderr') };
}

export interface RemoteCommand {
  /** An alias of the SSH config. */
  readonly host: string;
  readonly command: string;
  readonly cwd: string;
  readonly sudo: SudoMode;
  readonly stdin?: Buffer;
  readonly tty?: boolean;
  /** The command is one of our own scripts: `sh` runs it, and a restricted login is refused. */
  readonly posix?: boolean;
  /** Gets the command's own bytes as they come, with the password masked. */
  onOutput(stream: StreamName, chunk: Buffer): void;
}

/** A command, with what was decided for it before its first attempt to start. */
export interface Launch extends RemoteCommand {
  readonly route: Route;
  readonly tty: boolean;
  /** Starts each line by which the wrapper reports, and ends the command on its input. */
  readonly mark: string;
  readonly usesSudo: boolean;
  readonly secret?: string;
  readonly secretFile: string;
}

export interface RemoteExit {
  /** Null where the command was ended by `terminate`. */
  readonly exitCode: number | null;
  /** Whether a password was sent. */
  readonly sudoUsed: boolean;
  /** Whether the output held the password. */
  readonly masked: boolean;
  /** Where the command was sent with no wrapper: why, and what is unavailable. */
  readonly notice?: string;
}

export interface RemoteProcess {
  /** Rejects with `ToolFailure` where ssh itself failed, or the command was refused a start. */
  readonly ended: Promise<RemoteExit>;
  /** Ends the remote processes, and resolves to whether the host confirmed it. Never rejects. */
  terminate(): Promise<boolean>;
}

export interface StartedCommand extends RemoteProcess {
  /**
   * Retries an unconfirmed `terminate` on a new connection. Resolves to whether the host confirmed
   * it, or to undefined if the processes cannot be found again.
   */
  terminateAgain(): Promise<boolean | undefined>;
}

/** The command has not reached the host, and the cause may be temporary. */
export class NotStartedError extends ToolFailure {}

export const connectionLost = (host: string): string =>
  `The connection to ${host} was lost, or its shell was killed, while the command ran. ` +
  'Its outcome is unknown. check_hosts tells whether the host is up.';
