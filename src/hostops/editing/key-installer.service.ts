import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { quote, shCommand } from '../shell/quote';
import { expandTokens, type ResolvedHost } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import type { RunOptions, RunResult } from '../ssh/processes.service';
import { inScratchDirectory } from '../../common/runtime-directory';
import { Secrets } from '../ssh/secrets.service';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments } from '../ssh/ssh-options';

const PUBLIC_KEY = /^(?:ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/]+=*(?: [^\r\n\0]*)?$/;

// The script spells these with quotes inside, since a switch echoes a command that it does not
// know.
const ALREADY_THERE = 'mcp-box-key-present';
const INSTALLED = 'mcp-box-key-installed';

/**
 * Appends a key to authorized_keys, unless a line that is no comment has it. The key is in the
 * command, since a start-up file could take it from stdin.
 */
const installCommand = (key: string): string =>
  shCommand(`
line=${quote(key)} key=${quote(key.split(' ')[1] ?? key)}
cd && umask 077 && mkdir -p .ssh || exit 1
file=.ssh/authorized_keys
if grep -sv "^[[:space:]]*#" $file | grep -qF "$key"; then echo mcp-box-key-"present"; exit; fi
if [ -s $file ] && [ -n "$(tail -c 1 $file)" ]; then echo >>$file; fi
printf '%s\\n' "$line" >>$file || exit 1
restorecon -F .ssh $file 2>/dev/null
echo mcp-box-key-"installed"`);

/** The public half of an identity, or undefined where it has no readable `.pub` file. */
async function readPublicKey(identity: string): Promise<string | undefined> {
  const path = `${identity.replace(/^~(?=\/)/, homedir).replace(/\.pub$/, '')}.pub`;
  const key = (await readFile(path, 'utf8').catch(() => undefined))?.trim();
  if (key === undefined || PUBLIC_KEY.test(key)) return key;
  throw new ToolFailure(`${path} is not a public key. Write one with: ssh-keygen -y -f KEY`);
}

function identitiesOf(host: ResolvedHost): string[] {
  const files = host.options.get('identityfile')?.split('\n') ?? [];
  return files.map((file) => expandTokens(file, host, { '%d': homedir() }));
}

const PASSWORD_ARGUMENTS = asArguments([
  'BatchMode=no',
  'PreferredAuthentications=password,keyboard-interactive',
  'PasswordAuthentication=yes',
  'NumberOfPasswordPrompts=1',
]);

/**
 * Gives the password once, and only to the ssh that we started: a ProxyCommand's ssh inherits
 * SSH_ASKPASS too. Any other caller is killed, since ssh would treat a refusal as an empty password
 * and try that.
 */
const ASKPASS = `#!/bin/sh
file="\${0%/*}/password"
if [ "$PPID" = "$MCP_BOX_SSH_PID" ] && [ -f "$file" ]; then
  cat "$file" && exec rm "$file"
fi
kill "$PPID"
exit 1
`;

const LAUNCH = 'export MCP_BOX_SSH_PID=$$; exec ssh "$@"';

const LOGIN_ARGUMENTS = asArguments([
  'StrictHostKeyChecking=accept-new',
  'ForwardAgent=no',
  'ForwardX11=no',
]);
const DENIED = /Permission denied \(|Too many authentication failures/;
/** What ssh says when its proxy has gone, as after a jump that refused the login. */
const PROXY_FAILED = /UNKNOWN port 65535|kex_exchange_identification/;

export const copyIdResult = z.object({ alias: z.string(), ok: z.boolean(), detail: z.string() });

export type Copied = z.output<typeof copyIdResult>;
type Login = RunResult & { readonly passwordSent: boolean };

/** Puts a public key into a host's authorized_keys. */
@Injectable()
export class KeyInstaller {
  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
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
    const command = installCommand(key);

    const byKey = await this.ssh.runFresh(route, [command], { ...options, extra: LOGIN_ARGUMENTS });
    if (!isDenied(byKey)) return this.outcome(alias, byKey);

    const secret = this.secrets.path(alias);
    if (password === undefined) {
      throw new ToolFailure(
        `${alias} accepts no key yet, so a password is needed. Ask the user to put it in ${secret}, with mode 600.`,
      );
    }
    const extra = [...PASSWORD_ARGUMENTS, ...LOGIN_ARGUMENTS];
    const args = [...this.ssh.routeArguments(route, { fresh: true, extra }), command];
    const timeoutSeconds = seconds - (performance.now() - started) / 1000;
    const result = await this.runWithPassword(args, password, { ...options, timeoutSeconds });
    const askedAgain = result.code === null && !result.timedOut && result.passwordSent;
    if (!askedAgain && !isDenied(result)) return this.outcome(alias, result);
    const detail = result.passwordSent
      ? `The host refused the password in ${secret}, or wants a second factor. It was tried once.`
      : 'The host takes no passwords. Install the key there by other means.';
    return { alias, ok: false, detail };
  }

  /** Runs ssh with one use of the password, which is in no argument list and no environment. */
  private runWithPassword(args: string[], password: string, options: RunOptions): Promise<Login> {
    return inScratchDirectory(async (scratch) => {
      const [askpass, passwordFile] = [join(scratch, 'askpass'), join(scratch, 'password')];
      await writeFile(askpass, ASKPASS, { mode: 0o700 });
      await writeFile(passwordFile, `${password}\n`, { mode: 0o600 });
      const env = { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' };
      const result = await this.ssh.run('sh', ['-c', LAUNCH, 'sh', ...args], { ...options, env });
      const stderr = result.stderr.replaceAll(password, '***');
      return { ...result, stderr, passwordSent: !existsSync(passwordFile) };
    });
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
