import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { ToolFailure } from '../../common/tool-error';
import { explainSshFailure, failureKind } from '../ssh/ssh-failure';
import { type Circumstances, explainEscalation, explainRefusal, needsSecret } from './failures';
import { connectionLost, NotStarted } from './failures';
import type { Lifeline } from './lifeline';
import type { RemoteCommand, RemoteExit, RemoteProcess, StreamName } from './remote-shell';
import type { Wrapper } from './wrapper-script';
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

export interface Launch extends Wrapper, Circumstances {
  readonly secret?: string;
}

export interface Connection {
  onLogin(): void;
  drainsInput(): Promise<boolean>;
  openLifeline(watcher: number): Lifeline;
}

/** One ssh process, and the conversation with the wrapper at its far end. */
export class SshProcess implements RemoteProcess {
  readonly ended: Promise<RemoteExit>;
  private readonly streams: Record<StreamName, WrapperStream>;
  private watcher?: number;
  private lifeline?: Lifeline;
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
    private readonly child: ChildProcessWithoutNullStreams,
    private readonly command: RemoteCommand,
    private readonly launch: Launch,
    private readonly connection: Connection,
  ) {
    this.streams = { stdout: this.follow('stdout'), stderr: this.follow('stderr') };
    this.ended = new Promise<void>((resolve) => {
      child.once('error', (error) => resolve(void (this.failure = error.message)));
      // A master holds the pipes for as long as the far end does, and a proxy for longer.
      child.once('exit', () => this.hangUpAfter(50));
      child.once('close', () => resolve());
    }).then(() => this.outcome());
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

  private follow(name: StreamName): WrapperStream {
    const stream = new WrapperStream(
      this.launch.mark,
      this.launch.secret,
      (kind, detail) => name === 'stdout' && this.onReport(kind, detail),
      (chunk) => this.command.onOutput(name, chunk),
    );
    this.child[name].on('data', (chunk: Buffer) => stream.push(chunk));
    return stream;
  }

  private sendRepeatedly(text: string, ms: number): void {
    this.child.stdin?.write(text);
    this.inputTimer = setInterval(() => this.child.stdin?.write(text), ms);
  }

  private async onLate(): Promise<void> {
    if ((await this.connection.drainsInput()) && !this.ready) this.hangUpAfter(0);
  }

  private onReady(): void {
    if (this.stopping || this.ready) return;
    this.ready = true;
    clearInterval(this.inputTimer);
    clearTimeout(this.lateTimer);
    this.connection.onLogin();
    const { secret = '', mark } = this.launch;
    this.child.stdin.write(`${mark}\n${secret}\n${this.command.command}\n${mark}\n`);
    if (this.command.stdin?.length) this.child.stdin.write(this.command.stdin);
  }

  /** Before the start there is nobody to tell; the stop then follows the report of it. */
  private sendStop(): void {
    if (this.watcher === undefined) return;
    if (this.lifeline) this.lifeline.end(false);
    else this.child.stdin.write('\n');
  }

  private onReport(kind: string, detail: string): void {
    if (kind === 'ready') this.onReady();
    else if (kind === 'started') this.onStarted(Number(detail));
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

  private onStarted(watcher: number): void {
    this.watcher = watcher;
    if (this.launch.tty) this.lifeline = this.connection.openLifeline(watcher);
    if (this.stopping) return this.sendStop();
    if (!this.launch.readsTerminal) return;
    // On a terminal the end of input is a key, and each reader needs its own.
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
      for (const pipe of this.child.stdio) pipe?.destroy();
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
    this.lifeline?.end(this.exitCode !== undefined);
    const { stdout, stderr } = this.streams;
    for (const stream of [stdout, stderr]) stream.flush();
    const sudoUsed = this.launch.hasSecret && this.watcher !== undefined;
    const masked = stdout.masked || stderr.masked;
    if (this.failure) throw new ToolFailure(this.failure);
    if (this.stopping) return { exitCode: null, sudoUsed, masked };
    if (this.exitCode === undefined) throw this.explainSilence();

    const lastWords = this.launch.tty ? stdout.recent : stderr.recent;
    const lacking = this.exitCode !== 0 && explainEscalation(lastWords, this.launch);
    if (lacking) throw new ToolFailure(`${lacking} What came before that step has run.`);
    if (this.child.killed) this.command.onOutput('stderr', Buffer.from(LEFT_BEHIND));
    return { exitCode: this.exitCode, sudoUsed, masked };
  }

  /** The wrapper always reports an exit, 255 too. Without one, the failure is not the command's. */
  private explainSilence(): ToolFailure {
    const { host } = this.launch;
    const { stdout, stderr } = this.streams;
    if (this.ready) return new ToolFailure(connectionLost(host));
    if (this.child.exitCode !== 255) {
      return new NotStarted(
        `${host} accepted the login but ran no POSIX shell. It said: ${stderr.recent}${stdout.recent}`,
      );
    }
    const message = explainSshFailure(host, stderr.recent);
    const isLasting = failureKind(stderr.recent) === 'lasting';
    return isLasting ? new ToolFailure(message) : new NotStarted(message);
  }
}
