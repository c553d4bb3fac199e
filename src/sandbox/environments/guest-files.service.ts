import { existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { sha256 } from '../../common/sha256';
import { SandboxUnavailableError } from '../sandbox.errors';
import { byteCompile, EnvironmentsService } from './environments.service';

const SOURCE = join(__dirname, '..', 'guest');
const COMPILING = {
  title: "Compiling the sandbox's own code",
  TimeoutError: SandboxUnavailableError,
};

export async function readGuestFiles(): Promise<{ name: string; text: string }[]> {
  const names = (await fs.readdir(SOURCE, { recursive: true })).filter((name) =>
    name.endsWith('.py'),
  );
  return Promise.all(
    names
      .sort()
      .map(async (name) => ({ name, text: await fs.readFile(join(SOURCE, name), 'utf8') })),
  );
}

/**
 * Keeps a copy of the guest's code in the cache. Unlike the server's own files, it is sure to be
 * byte-compiled, readable by the sandbox's user, and unchanged by an upgrade under a live server.
 */
@Injectable()
export class GuestFiles {
  private readonly copies = new Map<string, Promise<string>>();

  constructor(private readonly environments: EnvironmentsService) {}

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
    const files = await readGuestFiles();
    const entry = `guest/${sha256(JSON.stringify({ python, files })).slice(0, 16)}`;
    return this.environments.obtain(entry, COMPILING, async (build, signal) => {
      for (const { name, text } of files) {
        await fs.mkdir(dirname(join(build.output, name)), { recursive: true });
        await fs.writeFile(join(build.output, name), text);
      }
      if (await byteCompile(python, build, signal)) return;
      throw new SandboxUnavailableError(
        `${COMPILING.title} with ${python} failed. Check that the disk has room.`,
      );
    });
  }
}
