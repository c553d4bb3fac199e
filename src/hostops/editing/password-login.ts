import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunOptions, RunResult } from '../ssh/processes.service';
import type { SshClient } from '../ssh/ssh-client.service';
import { asArguments } from '../ssh/ssh-options';
import { inScratchDirectory } from './scratch-directory';

export const PASSWORD_ARGUMENTS = asArguments([
  'BatchMode=no',
  'PreferredAuthentications=password,keyboard-interactive',
  'PasswordAuthentication=yes',
  'NumberOfPasswordPrompts=1',
]);

/**
 * Answers once, and only the ssh that we started: that of a ProxyCommand inherits SSH_ASKPASS too.
 * Any other asker is ended, since ssh takes a refusal for an empty password and would try that.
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

/** Runs ssh with one use of the password, which is in no argument list and no environment. */
export function runWithPassword(
  ssh: SshClient,
  args: readonly string[],
  password: string,
  options: RunOptions,
): Promise<RunResult & { passwordSent: boolean }> {
  return inScratchDirectory(async (scratch) => {
    const [askpass, passwordFile] = [join(scratch, 'askpass'), join(scratch, 'password')];
    await writeFile(askpass, ASKPASS, { mode: 0o700 });
    await writeFile(passwordFile, `${password}\n`, { mode: 0o600 });
    const env = { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' };
    const result = await ssh.run('sh', ['-c', LAUNCH, 'sh', ...args], { ...options, env });
    const stderr = result.stderr.replaceAll(password, '***');
    return { ...result, stderr, passwordSent: !existsSync(passwordFile) };
  });
}
