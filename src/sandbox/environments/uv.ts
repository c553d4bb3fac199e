import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import type { InstallerSettings } from './installer-settings';
import { redact } from './redact';
import { isPin } from './requirement';
import { runCommand } from './run-command';

const INDEX_FAILURE = /Failed to fetch|error sending request|Failed to read `--find-links`/;
const DISK_FULL = /No space left on device|Dis[ck] quota exceeded/;

export interface UvOptions {
  readonly executable: string;
  readonly python: string;
  readonly cache: string;
  /** A private directory to run in. */
  readonly scratch: string;
  readonly settings: InstallerSettings;
  readonly signal: AbortSignal;
}

/** uv, held to wheels from the index, so that no package's code runs. */
export class Uv {
  constructor(private readonly options: UvOptions) {}

  async resolve(requirements: readonly string[]): Promise<string[]> {
    const command = ['compile', '-', '--no-header', '--no-annotate'];
    const output = await this.run('resolve', command, requirements);
    return output.split('\n').filter(isPin);
  }

  async install(pins: readonly string[], target: string): Promise<void> {
    const command = ['install', '-r', '-', '--no-deps', '--link-mode=hardlink'];
    await this.run('install', [...command, '--target', target], pins);
  }

  private async run(verb: string, command: string[], lines: readonly string[]): Promise<string> {
    const { executable, python, cache, scratch, settings, signal } = this.options;
    // A uv.toml can override --only-binary, so uv reads only one of ours, which lists the indexes.
    const config = join(scratch, 'uv.toml');
    await writeFile(config, settings.uvToml, { mode: 0o600 });
    const options = [
      ...['--python', python, '--no-python-downloads', '--cache-dir', cache],
      ...['--config-file', config, '--no-config'],
      ...['--only-binary=:all:', '--no-sources', '--color=never', '--no-progress'],
      ...settings.uvOptions,
    ];
    const { ok, stdout, stderr } = await runCommand([executable, 'pip', ...command, ...options], {
      cwd: scratch,
      env: { ...settings.uvEnv, UV_NO_WRAP: '1' },
      input: lines.join('\n'),
      signal,
    });
    if (ok) return stdout;

    const failure = `Cannot ${verb} ${lines.join(', ')}`;
    const reason = redact(stderr.trim());
    if (DISK_FULL.test(reason)) {
      throw new SandboxUnavailableError(
        `${failure}: the disk is full. Free some disk space.\n${reason}`,
      );
    }
    if (!INDEX_FAILURE.test(reason)) throw new LoadError(`${failure}:\n${reason}`);
    throw new SandboxUnavailableError(
      `${failure}: the package index cannot be read. Check the network, and pip's or uv's ` +
        `index, proxy and CA settings.\n${reason}`,
    );
  }
}
