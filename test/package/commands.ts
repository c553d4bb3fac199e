import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** `npm test` describes the checkout in these, and a user's own shell has none of them. */
const NPM_RUN_VARIABLE = /^npm_(config_(local_prefix|prefix|global_prefix)$|(?!config_))/;

export async function run(cwd: string, command: string, ...args: string[]) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !NPM_RUN_VARIABLE.test(name)),
  );
  return (await promisify(execFile)(command, args, { cwd, env, timeout: 280_000 })).stdout;
}

export function npm(cwd: string, ...args: string[]) {
  // `npm run --silent` would pass its log level on, and hide the errors.
  const options = ['--prefer-offline', '--no-audit', '--no-fund', '--loglevel=notice'];
  return run(cwd, 'npm', ...options, ...args);
}

/** Makes the directory a repository of one commit, and returns its URL as npm takes it. */
export async function commitAll(directory: string) {
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  await run(directory, 'git', 'init');
  await run(directory, 'git', 'add', '--all');
  await run(directory, 'git', ...author, 'commit', '--no-gpg-sign', '--no-verify', '-m', 'Test');
  return `git+file://${directory}`;
}
