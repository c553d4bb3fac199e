import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { ToolFailure } from '../../common/tool-error';
import { quote } from '../shell/quote';
import { shCommand } from '../shell/sh-command';
import { expandTokens, type ResolvedHost } from '../ssh/host';

const PUBLIC_KEY = /^(?:ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/]+=*(?: [^\r\n\0]*)?$/;

// The script writes these with quotes inside, as a switch repeats a command that it does not know.
export const ALREADY_THERE = 'mcp-box-key-present';
export const INSTALLED = 'mcp-box-key-installed';

/**
 * Appends a key to authorized_keys, unless a line that is no comment has it. The key is in the
 * command, since a start-up file could take it from stdin.
 */
export const installCommand = (key: string): string =>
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
export async function readPublicKey(identity: string): Promise<string | undefined> {
  const path = `${identity.replace(/^~(?=\/)/, homedir).replace(/\.pub$/, '')}.pub`;
  const key = (await readFile(path, 'utf8').catch(() => undefined))?.trim();
  if (key === undefined || PUBLIC_KEY.test(key)) return key;
  throw new ToolFailure(`${path} is not a public key. Write one with: ssh-keygen -y -f KEY`);
}

export function identitiesOf(host: ResolvedHost): string[] {
  const files = host.options.get('identityfile')?.split('\n') ?? [];
  return files.map((file) => expandTokens(file, host, { '%d': homedir() }));
}
