import { quote } from '../../../src/hostops/shell/quote';
import { freePortPair } from '../ports';
import type { Machine } from './machine';

export interface SshdOptions {
  port?: number;
  /** sshd_config settings that win over the shared ones, such as `{ MaxSessions: 2 }`. */
  config?: Record<string, string | number>;
}

/** One sshd on 127.0.0.1, with a host key of its own. All of a machine's share its accounts. */
export class Sshd {
  /** The public key, as known_hosts has it: type and base64. */
  hostKey = '';
  private readonly keyFile: string;
  private readonly pidFile: string;

  private constructor(
    private readonly machine: Machine,
    readonly port: number,
    private readonly config: SshdOptions['config'],
  ) {
    this.keyFile = `/etc/ssh/host-key-${port}`;
    this.pidFile = `/run/sshd-${port}.pid`;
  }

  static async start(machine: Machine, { port, config }: SshdOptions = {}) {
    const sshd = new Sshd(machine, port ?? (await freePortPair()), config);
    await sshd.makeHostKey();
    await sshd.listen();
    return sshd;
  }

  /** Stops listening and drops the connections. What they started is left to its fate. */
  async stop() {
    await this.machine.exec(`
      family() {
        echo $1
        for child in $(pgrep -P $1 '^sshd'); do family $child; done
      }
      [ -e ${this.pidFile} ] || exit 0
      listener=$(<${this.pidFile})
      kill -STOP $listener
      pids=$(family $listener)
      kill -KILL $pids
      rm ${this.pidFile}
      for pid in $pids; do while [ -e /proc/$pid ]; do sleep 0.01; done; done`);
  }

  async restart({ newHostKey = false } = {}) {
    await this.stop();
    if (newHostKey) await this.makeHostKey();
    await this.listen();
  }

  private async makeHostKey() {
    const file = this.keyFile;
    const made = `rm -f ${file} && ssh-keygen -qt ed25519 -N '' -C '' -f ${file} && cat ${file}.pub`;
    this.hostKey = (await this.machine.exec(made)).trim();
  }

  private async listen() {
    const config = {
      ...this.config,
      Port: this.port,
      HostKey: this.keyFile,
      PidFile: this.pidFile,
    };
    const options = Object.entries(config).map(([name, value]) => quote(`-o${name}=${value}`));
    // sshd writes its pid file once it listens.
    await this.machine.exec(`
      setsid /usr/sbin/sshd -D ${options.join(' ')} &>/var/log/sshd-${this.port} &
      until [ -s ${this.pidFile} ]; do
        kill -0 $! || { tail /var/log/sshd-${this.port} /var/log/auth.log >&2; exit 1; }
        sleep 0.01
      done`);
  }
}
