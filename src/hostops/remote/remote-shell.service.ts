import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { simpleCommands } from '../shell/lexer';
import { shCommand } from '../shell/quote';
import { namesSudoByPath, runsSudo } from '../shell/runs-sudo';
import { HostDirectory, type Route } from '../ssh/host-directory.service';
import { runtimeDirectory } from '../ssh/runtime-directory';
import { Secrets } from '../ssh/secrets.service';
import { LOGIN_RETRIES, retryDelayMs, SshClient } from '../ssh/ssh-client.service';
import { REPORT_LOGIN } from '../ssh/ssh-options';
import { BareProcess } from './bare-process';
import { bareNotice, NotStartedError } from './failures';
import type { RemoteCommand, RemoteExit, RemoteProcess } from './remote-command';
import { type ShellKind, ShellProbe } from './shell-probe.service';
import { type Launch, StopChannel, WrappedProcess } from './wrapped-process';
import { wrapperScript } from './wrapper-script';

/** The login shell gets the command as one argument, which Linux limits to 128 KiB. */
const MAX_COMMAND_BYTES = 130_000;
const STOPPED: RemoteExit = { exitCode: null, sudoUsed: false, masked: false };

/** One command, through all its attempts to start. */
interface Call {
  readonly command: RemoteCommand;
  readonly route: Route;
  readonly launch: Launch;
  readonly signal: AbortSignal;
  current?: RemoteProcess;
}

/** Runs commands on hosts. Whatever still runs when the server stops is terminated. */
@Injectable()
export class RemoteShell implements OnApplicationShutdown {
  private readonly running = new Set<RemoteProcess>();

  constructor(
    private readonly ssh: SshClient,
    private readonly probe: ShellProbe,
    private readonly directory: HostDirectory,
    private readonly secrets: Secrets,
    private readonly settings: Settings,
  ) {}

  /** Rejects with `ToolFailure` for an unknown alias or a bad secret. */
  async start(command: RemoteCommand): Promise<RemoteProcess> {
    if (Buffer.byteLength(command.command) > MAX_COMMAND_BYTES) {
      throw new ToolFailure(
        `The command is longer than ${MAX_COMMAND_BYTES} bytes. Pass the text as stdin, or use write_file.`,
      );
    }
    await this.directory.require(command.host);
    const route = await this.directory.route(command.host);
    const abort = new AbortController();
    const launch = await this.launchFor(command);
    const call: Call = { command, route, launch, signal: abort.signal };
    const stopped = once(abort.signal, 'abort').then(() => call.current?.ended ?? STOPPED);
    const remote: RemoteProcess = {
      ended: Promise.race([this.execute(call), stopped]),
      terminate: async () => {
        abort.abort();
        // Between attempts there is nothing on the host to end.
        return call.current?.terminate() ?? true;
      },
    };

    const forget = (): boolean => this.running.delete(remote);
    this.running.add(remote);
    remote.ended.then(forget, forget);
    return remote;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.running].map((remote) => remote.terminate()));
  }

  /** Tries again only where the command cannot have reached the host, so that it runs at most once. */
  private async execute(call: Call): Promise<RemoteExit> {
    const { route, signal } = call;
    for (let attempt = 0; !signal.aborted; attempt++) {
      const entry = this.probe.kindOf(route);
      const kind = await entry;
      const release = await this.ssh.acquireLoginSlot(route);
      try {
        if (signal.aborted) break;
        call.current =
          kind === 'posix' ? this.startWrapped(call, release) : this.startBare(call, kind, release);
        return await call.current.ended;
      } catch (error) {
        if (!(error instanceof NotStartedError) || attempt === LOGIN_RETRIES) throw error;
        call.current = undefined;
        if (kind === 'posix') this.probe.forget(route, entry);
      } finally {
        release();
      }
      await sleep(retryDelayMs(attempt));
    }
    return STOPPED;
  }

  private startWrapped({ command, route, launch }: Call, onLogin: () => void): RemoteProcess {
    const child = this.ssh.spawn(route, shCommand(wrapperScript(launch)), { tty: launch.tty });
    return new WrappedProcess(child, command, launch, {
      onLogin,
      drainsInput: () => this.probe.drainsInput(route),
      openStopChannel: (watcher) => new StopChannel(this.ssh, route, watcher),
    });
  }

  /** With a login of its own: many switches allow a connection only one session. */
  private startBare(call: Call, kind: ShellKind, onLogin: () => void): RemoteProcess {
    const { command, route, launch } = call;
    const { tty, hasSecret } = launch;
    const notice = bareNotice(command.host, kind);
    const refusal = (remedy: string): ToolFailure =>
      new ToolFailure(`${notice} ${remedy}Nothing was run.`);
    if (command.posix) throw refusal('');
    if (command.cwd !== '~') throw refusal('Leave cwd out. ');
    if (hasSecret) throw refusal('If sudo needs no password there, call with sudo=false. ');
    if (command.stdin?.length && (tty || kind === 'drainsInput')) {
      throw refusal(`It cannot take stdin${tty ? ' on a terminal' : ''}. `);
    }
    const logFile = join(runtimeDirectory(), `${randomBytes(8).toString('hex')}.log`);
    const extra = ['-E', logFile, ...REPORT_LOGIN];
    const child = this.ssh.spawn(route, command.command, { fresh: true, tty, extra });
    return new BareProcess(child, command, { route, logFile, notice, onLogin });
  }

  private async launchFor({ host, cwd, command, stdin, ...how }: RemoteCommand): Promise<Launch> {
    const sudo = runsSudo(command, how.sudo);
    const secret = sudo ? await this.secrets.read(host) : undefined;
    const { ptyHosts, secretDir } = this.settings.hostops;
    const tty = how.tty === true || ptyHosts.includes(host);
    return {
      // It starts with a byte that text lacks, so that no output is held back as its possible start.
      mark: `\x1e${randomBytes(8).toString('hex')}`,
      host,
      cwd,
      sudo,
      sudoByPath: sudo && namesSudoByPath(command),
      secret,
      hasSecret: secret !== undefined,
      secretFile: `${secretDir}/${host}.secret`,
      posix: how.posix === true,
      tty,
      // sudo puts the terminal in a mode in which its input cannot be ended.
      readsTerminal: tty && !sudo && stdin === undefined,
      pages: tty && startsPager(command),
      backgrounds: /(?<![&<>|])&(?![&>])/.test(command),
      stdinBytes: stdin?.length,
    };
  }
}

/** Whether a pager may start in spite of the wrapper's variables: by name, or as sudo drops them. */
function startsPager(command: string): boolean {
  if (/\b(sudo|doas)\b/.test(command) && /\b(git|man|psql|less|more)\b/.test(command)) return true;
  return simpleCommands(command).some(([program = '']) => /(^|\/)z?(less|more)$/.test(program));
}
