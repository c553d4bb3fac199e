import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ToolFailure } from '../../common/tool-error';
import { shCommand } from '../shell/quote';
import type { Route } from '../ssh/host';
import { closePipes, whenClosed } from '../ssh/processes.service';
import { LOGIN_RETRIES, retryDelayMs, type SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure, failureKind } from '../ssh/ssh-failure';
import type { WrapperIds } from './leftover-processes';
import type { Launch, RemoteExit, RemoteProcess, StreamName } from './remote-command';
import { connectionLost, NotStartedError } from './remote-command';
import type { ShellProbe } from './shell-probe.service';
import { readsTerminal, wrapperScript } from './wrapper-script';
import { WrapperStream } from './wrapper-stream';

/** The host tries for about four seconds. */
const CONFIRM_WITHIN_MS = 7000;
/** After the command's end, a process that it left behind may hold the connection open. */
const LINGER_MS = 1000;
const BLANK_LINE_MS = 100;
/** A wrapper that is this late may be behind a start-up file that waits for the end of input. */
const LATE_MS = 3000;
const END_OF_INPUT = '\x04';
const END_OF_INPUT_MS = 250;
const LEFT_BEHIND = '[A background process is still running; its further output is not shown.]\n';

/** One ssh process, and the protocol with the wrapper script on the host. */
export class WrappedProcess implements RemoteProcess {
  readonly ended: Promise<RemoteExit>;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly streams: Record<StreamName, WrapperStream>;
  private watcher?: number;
  private leader?: number;
  private endStopChannel?: (done: boolean) => void;
  private ready = false;
  private exitCode?: number;
  private failure?: string;
  private stopping = false;
  private confirmed = false;
  private closed = false;
  private hangUpTimer?: NodeJS.Timeout;
  private inputTimer?: NodeJS.Timeout;
  private readonly lateTimer: NodeJS.Timeout;

  constructor(
    private readonly ssh: SshClient,
    private readonly probe: ShellProbe,
    private readonly launch: Launch,
    private readonly onLogin: () => void,
  ) {
    this.child = ssh.spawn(launch.route, shCommand(wrapperScript(launch)), { tty: launch.tty });
    this.streams = { stdout: this.follow('stdout'), stderr: this.follow('stderr') };
    this.ended = whenClosed(this.child)
      .catch((error: Error) => (this.failure = error.message))
      .then(() => this.outcome());
    // Until the wrapper is ready, input goes to the start-up files, and one may be waiting for a line.
    this.sendRepeatedly('\n', BLANK_LINE_MS);
    this.lateTimer = setTimeout(() => void this.onLate(), LATE_MS);
  }

  async terminate(): Promise<boolean> {
    if (!this.stopping && !this.closed && this.exitCode === undefined) {
      this.stopping = true;
      // Until the command is sent, there is nothing on the host to end.
      this.confirmed ||= !this.ready;
      this.hangUpAfter(this.ready ? CONFIRM_WITHIN_MS : 0);
      this.sendStop();
    }
    await this.ended.catch(() => undefined);
    return this.stopping ? this.confirmed : this.exitCode !== undefined;
  }

  /** Known once the command has started. */
  get ids(): WrapperIds | undefined {
    const { leader, watcher } = this;
    return leader && watcher ? { leader, watcher } : undefined;
  }

  private follow(name: StreamName): WrapperStream {
    const stream = new WrapperStream(
      this.launch.mark,
      this.launch.secret,
      (kind, detail) => name === 'stdout' && this.onReport(kind, detail),
      (chunk) => this.launch.onOutput(name, chunk),
    );
    this.child[name].on('data', (chunk: Buffer) => stream.push(chunk));
    return stream;
  }

  private sendRepeatedly(text: string, ms: number): void {
    this.child.stdin?.write(text);
    this.inputTimer = setInterval(() => this.child.stdin?.write(text), ms);
  }

  private async onLate(): Promise<void> {
    if ((await this.probe.drainsInput(this.launch.route)) && !this.ready) this.hangUpAfter(0);
  }

  private onReady(): void {
    if (this.stopping || this.ready) return;
    this.ready = true;
    clearInterval(this.inputTimer);
    clearTimeout(this.lateTimer);
    this.onLogin();
    const { secret = '', mark } = this.launch;
    this.child.stdin.write(`${mark}\n${secret}\n${this.launch.command}\n${mark}\n`);
    if (this.launch.stdin?.length) this.child.stdin.write(this.launch.stdin);
  }

  /** Before `started` there is no watcher to tell, so `onStarted` calls this again. */
  private sendStop(): void {
    if (this.watcher === undefined) return;
    if (this.endStopChannel) this.endStopChannel(false);
    else this.child.stdin.write('\n');
  }

  private onReport(kind: string, detail: string): void {
    if (kind === 'ready') this.onReady();
    else if (kind === 'started') this.onStarted(detail.split(' ').map(Number));
    else if (this.isPrompt(kind)) this.onPrompt();
    else if (kind === 'refused') {
      this.failure = explainRefusal(detail, this.launch);
      this.confirmed = true;
    } else if (kind === 'stopped') {
      this.confirmed = detail === 'confirmed';
      this.hangUpAfter(LINGER_MS);
    } else if (kind === 'exit') {
      this.exitCode = Number(detail);
      this.hangUpAfter(LINGER_MS);
    }
  }

  private onStarted([watcher = NaN, leader]: number[]): void {
    this.watcher = watcher;
    this.leader = leader;
    const { tty, route } = this.launch;
    if (tty) this.endStopChannel = openStopChannel(this.ssh, route, watcher);
    if (this.stopping) return this.sendStop();
    if (!readsTerminal(this.launch)) return;
    // On a terminal, end of input is a keystroke (Ctrl-D), and each reader consumes one.
    this.sendRepeatedly(END_OF_INPUT, END_OF_INPUT_MS);
  }

  /** Older versions of sudo-rs leave `%%` as it is, but put their name before it. */
  private isPrompt(kind: string): boolean {
    if (kind === 'prompt%%') return /\[sudo: ?$/.test(this.streams.stdout.recent);
    return kind === 'prompt%';
  }

  private onPrompt(): void {
    this.streams.stdout.hideFeedback();
    if (this.launch.secret) return void this.child.stdin.write(`${this.launch.secret}\n`);
    this.failure = needsSecret(this.launch);
    void this.terminate();
  }

  private hangUpAfter(ms: number): void {
    clearTimeout(this.hangUpTimer);
    if (this.closed) return;
    const hangUp = (): void => {
      this.child.kill('SIGKILL');
      closePipes(this.child);
    };
    // One more turn reads what is in the pipes.
    this.hangUpTimer = setTimeout(() => setImmediate(hangUp), ms);
  }

  private outcome(): RemoteExit {
    this.closed = true;
    clearTimeout(this.hangUpTimer);
    clearTimeout(this.lateTimer);
    clearInterval(this.inputTimer);
    this.child.stdin?.destroy();
    this.endStopChannel?.(this.exitCode !== undefined);
    const { stdout, stderr } = this.streams;
    for (const stream of [stdout, stderr]) stream.flush();
    const sudoUsed = this.launch.secret !== undefined && this.watcher !== undefined;
    const masked = stdout.masked || stderr.masked;
    if (this.failure) throw new ToolFailure(this.failure);
    if (this.stopping) return { exitCode: null, sudoUsed, masked };
    if (this.exitCode === undefined) throw this.explainMissingExit();

    const lastOutput = this.launch.tty ? stdout.recent : stderr.recent;
    const lacking = this.exitCode !== 0 && explainSudoFailure(lastOutput, this.launch);
    if (lacking) throw new ToolFailure(`${lacking} What came before that step has run.`);
    if (this.child.killed) this.launch.onOutput('stderr', Buffer.from(LEFT_BEHIND));
    return { exitCode: this.exitCode, sudoUsed, masked };
  }

  /** The wrapper always reports an exit, 255 too. Without one, the failure is not the command's. */
  private explainMissingExit(): ToolFailure {
    const { host } = this.launch;
    const { stdout, stderr } = this.streams;
    if (this.ready) return new ToolFailure(connectionLost(host));
    if (this.child.exitCode !== 255) {
      return new NotStartedError(
        `${host} accepted the login but ran no POSIX shell. It said: ${stderr.recent}${stdout.recent}`,
      );
    }
    const message = explainSshFailure(host, stderr.recent);
    const isPermanent = failureKind(stderr.recent) === 'permanent';
    return isPermanent ? new ToolFailure(message) : new NotStartedError(message);
  }
}

/** The empty lines are for a start-up file that reads some. */
const FINISHED = `${'\n'.repeat(16)}finished\n`;

const script = (watcher: number): string =>
  `echo; while read -r line; do [ "$line" != finished ] || exit; done; kill -s USR1 ${watcher}`;

/**
 * A terminal's input belongs to the command and has no end, so there the watcher needs a second
 * session. The end of that session's input stops the command, unless it was said to have finished.
 */
function openStopChannel(ssh: SshClient, route: Route, watcher: number): (done: boolean) => void {
  let child: ChildProcessWithoutNullStreams | undefined;
  let finalInput: string | undefined;
  const open = async (): Promise<void> => {
    for (let attempt = 0; attempt <= LOGIN_RETRIES; attempt++) {
      const release = await ssh.acquireLoginSlot(route);
      if (finalInput === FINISHED) return release();
      child = ssh.spawn(route, shCommand(script(watcher)));
      if (finalInput !== undefined) child.stdin.end();
      child.stderr.resume();
      let loggedIn = false;
      child.stdout.once('data', () => (loggedIn = true)).on('data', release);
      await once(child, 'exit').finally(release);
      if (loggedIn || child.exitCode !== 255) return;
      await sleep(retryDelayMs(attempt));
    }
  };
  // Without this channel a stop goes unconfirmed, and the result says so.
  open().catch(() => undefined);
  return (done) => {
    if (finalInput !== undefined) return;
    finalInput = done ? FINISHED : '';
    child?.stdin.end(finalInput);
  };
}

const needsTerminal = (host: string): string =>
  `sudo on ${host} needs a terminal. Call again with tty=true, or add the alias to HOSTOPS_MCP_PTY_HOSTS.`;

const needsSecret = ({ host, secretFile }: Launch): string =>
  `sudo on ${host} wants a password. Put it in ${secretFile}, with mode 600; ` +
  'where it is there already, call with sudo=true.';

/** Why the wrapper would not start the command, from its report. */
function explainRefusal(report: string, { host, cwd, secretFile }: Launch): string {
  const [kind = '', ...words] = report.split(' ');
  const reasons: Record<string, string> = {
    cwd: `Cannot enter the directory ${JSON.stringify(cwd)} on ${host} (${words.join(' ')}).`,
    password: `sudo on ${host} refused the password in ${secretFile}, after one attempt. Correct that file.`,
    tty: needsTerminal(host),
  };
  return `${reasons[kind] ?? `Cannot start on ${host}: ${words.join(' ')}.`} Nothing was run.`;
}

const DOAS_LACKS_PASSWORD = /^doas: (Authentication (required|failed)|a tty is required)/m;
const SUDO_RS_LACKS_PASSWORD =
  /^sudo(-rs)?: (A terminal is required to authenticate|Maximum \d+ incorrect auth|PAM error: Authentication token)/m;

/**
 * Explains a failed command whose last output shows that sudo or doas needed a password or a
 * terminal.
 */
function explainSudoFailure(output: string, about: Launch): string | undefined {
  if (/^sudo: .*must have a tty/m.test(output)) return needsTerminal(about.host);
  if (/^sudo: (a terminal is required|no tty present)/m.test(output)) return needsSecret(about);
  if (SUDO_RS_LACKS_PASSWORD.test(output)) {
    if (!about.secret) return needsSecret(about);
    return `sudo-rs on ${about.host} gets the password only where it is found through PATH. Call again with tty=true.`;
  }
  if (!DOAS_LACKS_PASSWORD.test(output)) return undefined;
  return `doas on ${about.host} wants a password, which the Box cannot give it. Use a nopass rule, or sudo.`;
}
