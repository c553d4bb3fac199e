import { randomBytes } from 'node:crypto';
import type { Writable } from 'node:stream';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { runsSudo } from '../shell/runs-sudo';
import { shCommand } from '../shell/sh-command';
import { HostDirectory } from '../ssh/host-directory.service';
import { Secrets } from '../ssh/secrets.service';
import { SshClient } from '../ssh/ssh-client.service';
import { type RemoteCommand, type RemoteProcess, RemoteShell } from './remote-shell';
import { type Launch, SshProcess } from './ssh-process';
import { wrapperScript } from './wrapper-script';

/** The login shell gets the command as one argument, which Linux limits to 128 KiB. */
const MAX_COMMAND_BYTES = 130_000;

@Injectable()
export class SshShell extends RemoteShell implements OnApplicationShutdown {
  private readonly running = new Set<RemoteProcess>();

  constructor(
    private readonly ssh: SshClient,
    private readonly directory: HostDirectory,
    private readonly secrets: Secrets,
    private readonly settings: Settings,
  ) {
    super();
  }

  async start(command: RemoteCommand): Promise<RemoteProcess> {
    if (Buffer.byteLength(command.command) > MAX_COMMAND_BYTES) {
      throw new ToolFailure(
        `The command is longer than ${MAX_COMMAND_BYTES} bytes. Pass the text as stdin, or use write_file.`,
      );
    }
    await this.directory.require(command.host);
    const launch = await this.launchFor(command);
    const args = await this.ssh.arguments(command.host, { tty: launch.tty });
    // A dumb terminal gets no colours and no cursor movements.
    const options = launch.tty ? { env: { TERM: 'dumb' } } : {};
    const child = this.ssh.spawn('ssh', [...args, shCommand(wrapperScript(launch))], options);

    const remote = new SshProcess(child, command, launch);
    const forget = (): boolean => this.running.delete(remote);
    this.running.add(remote);
    remote.ended.then(forget, forget);
    return remote;
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.running].map((remote) => remote.terminate()));
  }

  private async launchFor({ host, cwd, command, stdin, ...how }: RemoteCommand): Promise<Launch> {
    const sudo = runsSudo(command, how.sudo);
    const secret = sudo ? await this.secrets.read(host) : undefined;
    const { ptyHosts, secretDir } = this.settings.hostops;
    const tty = how.tty === true || ptyHosts.includes(host);
    const plainArgs = tty ? await this.ssh.arguments(host) : [];
    return {
      // It starts with a byte that text lacks, so that no output is held back as its possible start.
      mark: `\x1e${randomBytes(8).toString('hex')}`,
      host,
      cwd,
      sudo,
      secret,
      hasSecret: secret !== undefined,
      secretFile: `${secretDir}/${host}.secret`,
      tty,
      // sudo puts the terminal in a mode in which its input cannot be ended.
      readsTerminal: tty && !sudo && stdin === undefined,
      backgrounds: /(?<![&<>|])&(?![&>])/.test(command),
      stdinBytes: stdin?.length,
      openLifeline: (watcher) => this.openLifeline(plainArgs, watcher),
    };
  }

  private openLifeline(args: readonly string[], watcher: number): Writable {
    const script = `read -r finished || kill -s USR1 ${watcher}`;
    const { stdin, stdout, stderr } = this.ssh.spawn('ssh', [...args, shCommand(script)]);
    for (const unread of [stdout, stderr]) unread.resume();
    return stdin;
  }
}
