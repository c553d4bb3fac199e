import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { runsSudo } from '../shell/runs-sudo';
import { endpointOf, type Route } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { Secrets } from '../ssh/secrets.service';
import { LOGIN_RETRIES, retryDelayMs, SshClient } from '../ssh/ssh-client.service';
import { tracedSsh } from '../ssh/ssh-span';
import { BareProcess } from './bare-process';
import { endLeftovers } from './leftover-processes';
import type {
  Launch,
  RemoteCommand,
  RemoteExit,
  RemoteProcess,
  StartedCommand,
} from './remote-command';
import { NotStartedError } from './remote-command';
import { ShellProbe } from './shell-probe.service';
import { WrappedProcess } from './wrapped-process';

/** The login shell gets the command as one argument, which Linux limits to 128 KiB. */
const MAX_COMMAND_BYTES = 130_000;
const STOPPED: RemoteExit = { exitCode: null, sudoUsed: false, masked: false };

/** The process of a command's latest attempt to start. */
type Attempt = { current?: RemoteProcess };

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
  async start(command: RemoteCommand): Promise<StartedCommand> {
    if (Buffer.byteLength(command.command) > MAX_COMMAND_BYTES) {
      throw new ToolFailure(
        `The command is longer than ${MAX_COMMAND_BYTES} bytes. Pass the text as stdin, or use write_file.`,
      );
    }
    const abort = new AbortController();
    const launch = await this.launchFor(command);
    const latest: Attempt = {};
    const stopped = once(abort.signal, 'abort').then(() => latest.current?.ended ?? STOPPED);
    const remote: StartedCommand = {
      ended: tracedSsh('ssh', launch.route, async (span) => {
        const exit = await Promise.race([this.execute(launch, latest, abort.signal), stopped]);
        if (exit.exitCode === null) span?.fail('terminated');
        else span?.set({ 'process.exit.code': exit.exitCode });
        return exit;
      }),
      terminate: async () => {
        abort.abort();
        // Between attempts there is nothing on the host to end.
        return latest.current?.terminate() ?? true;
      },
      terminateAgain: () => this.terminateAgain(launch, latest),
    };

    const forget = (): boolean => this.running.delete(remote);
    this.running.add(remote);
    remote.ended.then(forget, forget);
    return remote;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.running].map((remote) => remote.terminate()));
  }

  private async terminateAgain(launch: Launch, { current }: Attempt): Promise<boolean | undefined> {
    const ids = current instanceof WrappedProcess ? current.ids : undefined;
    if (!ids) return undefined;
    const route = await this.directory.requireRoute(launch.host).catch(() => []);
    const addresses = (hops: Route): string => hops.map(({ host }) => endpointOf(host)).join();
    // If the alias now points to another machine, that one would wrongly confirm the end.
    if (addresses(route) !== addresses(launch.route)) return false;
    return endLeftovers(this.ssh, { ...launch, route }, ids, this.settings.hostops.loginSeconds);
  }

  /** Tries again only where the command cannot have reached the host, so that it runs at most once. */
  private async execute(launch: Launch, latest: Attempt, signal: AbortSignal): Promise<RemoteExit> {
    for (let attempt = 0; !signal.aborted; attempt++) {
      const entry = this.probe.kindOf(launch.route);
      const kind = await entry;
      const release = await this.ssh.acquireLoginSlot(launch.route);
      try {
        if (signal.aborted) break;
        latest.current =
          kind === 'posix'
            ? new WrappedProcess(this.ssh, this.probe, launch, release)
            : new BareProcess(this.ssh, kind, launch, release);
        return await latest.current.ended;
      } catch (error) {
        if (!(error instanceof NotStartedError) || attempt === LOGIN_RETRIES) throw error;
        latest.current = undefined;
        if (kind === 'posix') this.probe.forget(launch.route, entry);
      } finally {
        release();
      }
      await sleep(retryDelayMs(attempt));
    }
    return STOPPED;
  }

  private async launchFor(command: RemoteCommand): Promise<Launch> {
    const { host } = command;
    const { ptyHosts, secretDir } = this.settings.hostops;
    const usesSudo = runsSudo(command.command, command.sudo);
    return {
      ...command,
      route: await this.directory.requireRoute(host),
      tty: command.tty === true || ptyHosts.includes(host),
      // The mark starts with a byte that text never has, so that no output is held back as a
      // partial match.
      mark: `\x1e${randomBytes(8).toString('hex')}`,
      usesSudo,
      secret: usesSudo ? await this.secrets.read(host) : undefined,
      secretFile: `${secretDir}/${host}.secret`,
    };
  }
}
