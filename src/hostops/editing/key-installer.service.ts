import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { ResolvedHost } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { Logins } from '../ssh/logins.service';
import type { RunResult } from '../ssh/processes.service';
import { Secrets } from '../ssh/secrets.service';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments } from '../ssh/ssh-options';
import {
  ALREADY_THERE,
  identitiesOf,
  installCommand,
  INSTALLED,
  readPublicKey,
} from './authorized-key';
import { PASSWORD_ARGUMENTS, runWithPassword } from './password-login';

const LOGIN_ARGUMENTS = asArguments([
  'StrictHostKeyChecking=accept-new',
  'ForwardAgent=no',
  'ForwardX11=no',
]);
const DENIED = /Permission denied \(|Too many authentication failures/;
/** What ssh says when its proxy has gone, as after a jump that refused the login. */
const PROXY_FAILED = /UNKNOWN port 65535|kex_exchange_identification/;

interface Copied {
  alias: string;
  ok: boolean;
  detail: string;
}

/** Puts a public key into a host's authorized_keys. */
@Injectable()
export class KeyInstaller {
  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly logins: Logins,
    private readonly directory: HostDirectory,
    private readonly secrets: Secrets,
  ) {}

  async copy(alias: string, identity: string, signal: AbortSignal): Promise<Copied> {
    const key = await this.publicKey(await this.directory.require(alias), identity);
    const password = await this.secrets.read(alias);
    const seconds = this.settings.hostops.copyIdSeconds;
    const started = performance.now();
    const options = { signal, timeoutSeconds: seconds };
    const route = await this.directory.route(alias);
    const installArguments = (login: readonly string[]): string[] => [
      ...this.ssh.routeArguments(route, { fresh: true, extra: [...login, ...LOGIN_ARGUMENTS] }),
      installCommand(key),
    ];

    const byKey = await this.logins.run(route, installArguments([]), options);
    if (!isDenied(byKey)) return this.outcome(alias, byKey);

    const secret = this.secrets.path(alias);
    if (password === undefined) {
      throw new ToolFailure(
        `${alias} accepts no key yet, so a password is needed. Ask the user to put it in ${secret}, with mode 600.`,
      );
    }
    const args = installArguments(PASSWORD_ARGUMENTS);
    const timeoutSeconds = seconds - (performance.now() - started) / 1000;
    const result = await runWithPassword(this.ssh, args, password, { ...options, timeoutSeconds });
    const askedAgain = result.code === null && !result.timedOut && result.passwordSent;
    if (!askedAgain && !isDenied(result)) {
      return this.outcome(alias, result);
    }
    const detail = result.passwordSent
      ? `The host refused the password in ${secret}, or wants a second factor. It was tried once.`
      : 'The host takes no passwords. Install the key there by other means.';
    return { alias, ok: false, detail };
  }

  private outcome(alias: string, { code, stdout, stderr, timedOut }: RunResult): Copied {
    if (stdout.includes(INSTALLED)) return { alias, ok: true, detail: 'The key was installed.' };
    if (stdout.includes(ALREADY_THERE)) {
      return { alias, ok: true, detail: 'The key was already installed.' };
    }
    if (timedOut) {
      throw new ToolFailure(
        `copy_id to ${alias} took longer than HOSTOPS_MCP_COPY_ID_TIMEOUT (${this.settings.hostops.copyIdSeconds} s). It is safe to call again.`,
      );
    }
    const said = stderr.trim().split('\n').at(-1) || `the login ended with status ${code}`;
    const detail =
      code === 255 ? explainSshFailure(alias, stderr) : `The key was not installed: ${said}`;
    return { alias, ok: false, detail };
  }

  private async publicKey(host: ResolvedHost, identity: string): Promise<string> {
    const candidates = identity ? [identity] : identitiesOf(host);
    for (const candidate of candidates) {
      const key = await readPublicKey(candidate);
      if (key) return key;
    }
    const fromAgent = identity ? undefined : await this.agentKey(host);
    if (fromAgent) return fromAgent;
    throw new ToolFailure(
      `There is no readable .pub file for ${candidates.join(', ')}. Give identity, or make a key with ssh-keygen.`,
    );
  }

  private async agentKey({ options }: ResolvedHost): Promise<string | undefined> {
    const agent = options.get('identityagent');
    if (agent === 'none') return undefined;
    const env = agent?.startsWith('/') ? { SSH_AUTH_SOCK: agent } : undefined;
    const timeoutSeconds = this.settings.hostops.resolveSeconds;
    const { code, stdout } = await this.ssh.run('ssh-add', ['-L'], { timeoutSeconds, env });
    return code === 0 ? stdout.split('\n')[0] : undefined;
  }
}

function isDenied({ code, stderr }: RunResult): boolean {
  return code === 255 && DENIED.test(stderr) && !PROXY_FAILED.test(stderr);
}
