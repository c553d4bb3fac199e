import { spawn } from 'node:child_process';
import { join } from 'node:path';

/** The authorization server of oidc-provider.mjs. */
export async function startIdentityProvider() {
  const child = spawn(process.execPath, [join(__dirname, 'oidc-provider.mjs')]);
  let output = '';
  const issuer = await new Promise<string>((resolve, reject) => {
    child.stderr.on('data', (text) => (output += text));
    child.stdout.on('data', (text) => {
      const url = /issuer (\S+)\n/.exec((output += text))?.[1];
      if (url) resolve(url);
    });
    child.on('exit', () => reject(new Error(output)));
  });
  return { issuer, stop: () => child.kill() };
}
