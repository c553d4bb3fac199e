import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { PASSWORD } from './accounts';
import { clientFiles } from './client-files';
import { writeFiles } from './files';
import { type Machine, startMachine, whyNoMachine } from './machine';
import { serverFiles } from './server-files';
import { Sshd, type SshdOptions } from './sshd';

export type Hosts = Awaited<ReturnType<typeof startHosts>>;

/** A real sshd with the accounts of accounts.ts, and a client's home that is set up to reach them. */
export async function startHosts() {
  const reason = whyNoMachine();
  if (reason) throw new Error(`Cannot start: ${reason}.`);
  const directory = mkdtempSync(join(tmpdir(), 'hosts-'));
  const client = makeClientHome(directory);
  const publicKey = readFileSync(`${client.identityFile}.pub`, 'utf8').trim();
  writeFiles(join(directory, 'server'), serverFiles(hashOf(PASSWORD), publicKey), 0o600);

  const machine = await startMachine(directory);
  const { port, hostKey } = await Sshd.start(machine).catch(async (error) => {
    await machine.stop();
    throw error;
  });
  writeFiles(client.sshDir, clientFiles({ ...client, port, hostKey }), 0o600);

  return {
    ...client,
    port,
    hostKey,
    password: PASSWORD,
    /** Runs bash as root on the hosts' side, without ssh. Rejects unless it exits with 0. */
    exec: (command: string, input?: Buffer) => machine.exec(command, input),
    /** All that sshd, sudo, doas and PAM have logged. */
    authLog: () => authLog(machine),
    /** A further sshd with the same accounts, and a host key that known_hosts lacks. */
    startAnother: (options?: SshdOptions) => Sshd.start(machine, options),
    stop: () => machine.stop(),
  };
}

function makeClientHome(directory: string) {
  const home = join(directory, 'home');
  const sshDir = join(home, '.ssh');
  const runtimeDir = join(directory, 'run');
  const configFile = join(sshDir, 'config');
  const knownHostsFile = join(sshDir, 'known_hosts');
  const identityFile = join(sshDir, 'id_ed25519');
  for (const path of [sshDir, runtimeDir]) mkdirSync(path, { recursive: true, mode: 0o700 });
  execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-C', 'test', '-f', identityFile]);

  const env: Record<string, string | undefined> = {
    HOME: home,
    XDG_RUNTIME_DIR: runtimeDir,
    XDG_CACHE_HOME: undefined,
    XDG_DATA_HOME: undefined,
    XDG_STATE_HOME: undefined,
    // pip and uv keep the developer's package index.
    XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME ?? join(homedir(), '.config'),
    SSH_AUTH_SOCK: undefined,
    HOSTOPS_MCP_SSH_CONFIG_FILE: configFile,
    HOSTOPS_MCP_MANAGED_CONFIG_FILE: join(sshDir, 'config.d', 'mcp.conf'),
    HOSTOPS_MCP_KNOWN_HOSTS_FILE: knownHostsFile,
    HOSTOPS_MCP_SECRET_DIR: sshDir,
  };
  return { env, sshDir, configFile, knownHostsFile, identityFile };
}

function hashOf(password: string) {
  return String(execFileSync('openssl', ['passwd', '-6', '-stdin'], { input: password })).trim();
}

/** Messages are written in order, so once our mark is there, all earlier ones are. */
function authLog(machine: Machine) {
  const mark = randomUUID();
  return machine.exec(`
    logger -t log-mark ${mark}
    until grep -q ${mark} /var/log/auth.log; do sleep 0.01; done
    sed /log-mark/d /var/log/auth.log`);
}
