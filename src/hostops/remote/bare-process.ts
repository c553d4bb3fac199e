import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ToolFailure } from '../../common/tool-error';
import { whenClosed } from '../ssh/processes.service';
import { runtimeDirectory } from '../../common/runtime-directory';
import { type SshClient, wasDropped } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { LOGGED_IN, REPORT_LOGIN, SESSION_ENDED } from '../ssh/ssh-options';
import type { Launch, RemoteExit, RemoteProcess } from './remote-command';
import { connectionLost, NotStartedError } from './remote-command';
import type { ShellKind } from './shell-probe.service';

/** Says what the host cannot do, and refuses a command that needs any of it. */
function noticeFor({ host, posix, cwd, secret, stdin, tty }: Launch, kind: ShellKind): string {
  const cause =
    kind === 'drainsInput'
      ? `A start-up file on ${host} reads all input`
      : `The login on ${host} is restricted, or has no POSIX shell`;
  const notice =
    `${cause}, so commands are sent as they are. Unavailable there: cwd, the sudo password, ` +
    'read_file, write_file, detached jobs, and a confirmed end after a time-out or kill.';
  const refusal = (remedy: string): Error => new ToolFailure(`${notice} ${remedy}Nothing was run.`);
  if (posix) throw refusal('');
  if (cwd !== '~') throw refusal('Leave cwd out. ');
  if (secret) throw refusal('If sudo needs no password there, call with sudo=false. ');
  if (stdin?.length && (tty || kind === 'drainsInput')) {
    throw refusal(`It cannot take stdin${tty ? ' on a terminal' : ''}. `);
  }
  return notice;
}

/** An ssh process that sends the command as it is, without the wrapper script. */
export class BareProcess implements RemoteProcess {
  readonly ended: Promise<RemoteExit>;
  private readonly child: ChildProcessWithoutNullStreams;
  /** Where ssh writes its own messages, which tells its exit status 255 from the command's. */
  private readonly logFile = join(runtimeDirectory(), `${randomBytes(8).toString('hex')}.log`);
  /** stderr from before the login, which is no output if the login fails. */
  private early?: Buffer[] = [];
  private stopping = false;

  constructor(
    ssh: SshClient,
    kind: ShellKind,
    private readonly launch: Launch,
    private readonly onLogin: () => void,
  ) {
    const notice = noticeFor(launch, kind);
    // Use a separate login, since many switches allow only one session per connection.
    const options = { fresh: true, tty: launch.tty, extra: ['-E', this.logFile, ...REPORT_LOGIN] };
    const child = (this.child = ssh.spawn(launch.route, launch.command, options));
    child.stdout.on('data', (chunk: Buffer) => {
      this.noteLogin();
      launch.onOutput('stdout', chunk);
    });
    child.stderr.on('data', (chunk: Buffer) => {
      this.noteLogin();
      if (this.early) this.early.push(chunk);
      else launch.onOutput('stderr', chunk);
    });
    child.stdin.end(launch.stdin);
    this.ended = whenClosed(child)
      .then(() => ({ exitCode: this.exitCode(), sudoUsed: false, masked: false, notice }))
      .finally(() => rmSync(this.logFile, { force: true }));
  }

  /** Can only close the connection, which the command may survive. */
  async terminate(): Promise<boolean> {
    this.stopping ||= this.child.kill('SIGKILL');
    await this.ended.catch(() => undefined);
    return !this.stopping;
  }

  private log(): string {
    return existsSync(this.logFile) ? readFileSync(this.logFile, 'utf8') : '';
  }

  private noteLogin(): void {
    if (!this.early || !LOGGED_IN.test(this.log())) return;
    for (const chunk of this.early) this.launch.onOutput('stderr', chunk);
    this.early = undefined;
    this.onLogin();
  }

  private exitCode(): number | null {
    const { route, host } = this.launch;
    const { exitCode } = this.child;
    this.noteLogin();
    if (this.stopping) return null;
    if (exitCode === 255 && this.early) {
      const log = this.log();
      const said = Buffer.concat(this.early).toString() + log;
      const message = explainSshFailure(host, said);
      // A lost log would show no login either, so retry only if the log shows the dropped
      // connection.
      const isSafeToRetry = wasDropped(route, log) && wasDropped(route, said);
      throw isSafeToRetry ? new NotStartedError(message) : new ToolFailure(message);
    }
    if (exitCode === null || (exitCode === 255 && !SESSION_ENDED.test(this.log()))) {
      throw new ToolFailure(connectionLost(host));
    }
    return exitCode;
  }
}
