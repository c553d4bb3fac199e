import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { ToolFailure } from '../../common/tool-error';
import type { Route } from '../ssh/host-directory.service';
import { whenClosed } from '../ssh/processes.service';
import { wasDropped } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { LOGGED_IN, SESSION_ENDED } from '../ssh/ssh-options';
import { connectionLost, NotStartedError } from './failures';
import type { RemoteCommand, RemoteExit, RemoteProcess } from './remote-command';

interface BareLaunch {
  readonly route: Route;
  /** Where ssh writes its own messages, which tells its exit status 255 from the command's. */
  readonly logFile: string;
  readonly notice: string;
  onLogin(): void;
}

/** One ssh process that was given the command as it is, with no wrapper at its far end. */
export class BareProcess implements RemoteProcess {
  readonly ended: Promise<RemoteExit>;
  /** stderr from before the login, which is no output if the login fails. */
  private early?: Buffer[] = [];
  private stopping = false;

  constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    private readonly command: RemoteCommand,
    private readonly launch: BareLaunch,
  ) {
    child.stdout.on('data', (chunk: Buffer) => {
      this.noteLogin();
      command.onOutput('stdout', chunk);
    });
    child.stderr.on('data', (chunk: Buffer) => {
      this.noteLogin();
      if (this.early) this.early.push(chunk);
      else command.onOutput('stderr', chunk);
    });
    child.stdin.end(command.stdin);
    this.ended = whenClosed(child)
      .then(() => this.outcome())
      .finally(() => rmSync(launch.logFile, { force: true }));
  }

  /** All that can be done is to hang up, which the command may outlive. */
  async terminate(): Promise<boolean> {
    this.stopping ||= this.child.kill('SIGKILL');
    await this.ended.catch(() => undefined);
    return !this.stopping;
  }

  private log(): string {
    return existsSync(this.launch.logFile) ? readFileSync(this.launch.logFile, 'utf8') : '';
  }

  private noteLogin(): void {
    if (!this.early || !LOGGED_IN.test(this.log())) return;
    for (const chunk of this.early) this.command.onOutput('stderr', chunk);
    this.early = undefined;
    this.launch.onLogin();
  }

  private outcome(): RemoteExit {
    const { route, notice } = this.launch;
    const { exitCode } = this.child;
    this.noteLogin();
    if (this.stopping) return { exitCode: null, sudoUsed: false, masked: false, notice };
    if (exitCode === 255 && this.early) {
      const log = this.log();
      const said = Buffer.concat(this.early).toString() + log;
      const message = explainSshFailure(this.command.host, said);
      // A log that was lost shows no login either, so a retry needs the drop to be in the log.
      const isSafeToRetry = wasDropped(route, log) && wasDropped(route, said);
      throw isSafeToRetry ? new NotStartedError(message) : new ToolFailure(message);
    }
    if (exitCode === null || (exitCode === 255 && !SESSION_ENDED.test(this.log()))) {
      throw new ToolFailure(connectionLost(this.command.host));
    }
    return { exitCode, sudoUsed: false, masked: false, notice };
  }
}
