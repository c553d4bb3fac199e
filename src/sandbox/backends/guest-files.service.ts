import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { markUsed } from '../environments/last-use';

const SOURCE = join(__dirname, '..', 'guest');

/**
 * Keeps a copy of the guest's code in the cache. Unlike the server's own files, it is sure to be
 * byte-compiled, readable by the sandbox's user, and unchanged by an upgrade under a live server.
 */
@Injectable()
export class GuestFiles {
  private readonly copies = new Map<string, Promise<string>>();

  constructor(private readonly settings: Settings) {}

  async directoryFor(python: string): Promise<string> {
    const known = this.copies.get(python);
    const directory = await known?.catch(() => undefined);
    if (directory && existsSync(directory)) return directory;
    if (this.copies.get(python) === known) this.copies.set(python, this.install(python));
    return this.copies.get(python) as Promise<string>;
  }

  /** The copies that this server's workers run from. */
  async inUse(): Promise<string[]> {
    const copies = await Promise.allSettled(this.copies.values());
    return copies.flatMap((copy) => (copy.status === 'fulfilled' ? [copy.value] : []));
  }

  private async install(python: string): Promise<string> {
    const names = await fs.readdir(SOURCE, { recursive: true });
    const files = await Promise.all(
      names
        .filter((name) => name.endsWith('.py'))
        .sort()
        .map(async (name) => ({ name, text: await fs.readFile(join(SOURCE, name), 'utf8') })),
    );
    const hash = createHash('sha256').update(JSON.stringify({ python, files })).digest('hex');
    const directory = join(this.settings.paths.cache, 'guest', hash.slice(0, 16));
    markUsed(directory);
    if (existsSync(directory)) return directory;

    await fs.mkdir(dirname(directory), { recursive: true });
    const draft = await fs.mkdtemp(`${directory}.`);
    try {
      for (const { name, text } of files) {
        await fs.mkdir(dirname(join(draft, name)), { recursive: true });
        await fs.writeFile(join(draft, name), text);
      }
      await promisify(execFile)(python, ['-I', '-S', '-m', 'compileall', '-q', draft]);
      await makeWorldReadable(draft);
      await fs.rename(draft, directory);
    } catch (error) {
      await fs.rm(draft, { recursive: true, force: true });
      // Another process that shares the cache may have got there first.
      if (!existsSync(directory)) throw error;
    }
    return directory;
  }
}

async function makeWorldReadable(directory: string): Promise<void> {
  for (const name of ['.', ...(await fs.readdir(directory, { recursive: true }))]) {
    await fs.chmod(join(directory, name), /\.pyc?$/.test(name) ? 0o644 : 0o755);
  }
}
