import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { ToolFailure } from '../../common/tool-error';
import { expandTokens, type ResolvedHost } from '../ssh/host';

const PUBLIC_KEY = /^(?:ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/]+=*(?: [^\r\n\0]*)?$/;

export const ALREADY_THERE = 'mcp-box-key-present';
export const INSTALLED = 'mcp-box-key-installed';

/**
 * Appends the key on stdin to authorized_keys, unless a line that is no comment has it. It is one
 * line with no backslash or exclamation mark, so that any login shell hands it to sh unchanged.
 */
export const INSTALL_COMMAND = `exec sh -c '${[
  'read -r type key comment',
  'cd && umask 077 && mkdir -p .ssh || exit 1',
  'file=.ssh/authorized_keys',
  `if grep -sv "^[[:space:]]*#" $file | grep -qF "$key"; then echo ${ALREADY_THERE}; exit; fi`,
  'if [ -s $file ] && [ -n "$(tail -c 1 $file)" ]; then echo >>$file; fi',
  'printf %s "$type $key${comment:+ $comment}" >>$file && echo >>$file || exit 1',
  'restorecon -F .ssh $file 2>/dev/null',
  `echo ${INSTALLED}`,
].join('; ')}'`;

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
