export type SudoMode = 'auto' | 'true' | 'false';
export type StreamName = 'stdout' | 'stderr';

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
