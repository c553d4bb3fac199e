import { constants, type Stats } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';

const MAX_SECRET_BYTES = 4096;

/** The passwords in `<alias>.secret`, read at each use and never kept. */
@Injectable()
export class Secrets {
  constructor(private readonly settings: Settings) {}

  path(alias: string): string {
    if (/[/\0]/.test(alias)) {
      throw new ToolFailure(
        `The alias ${JSON.stringify(alias)} cannot name a secret file. Use an alias without "/".`,
      );
    }
    return join(this.settings.hostops.secretDir, `${alias}.secret`);
  }

  async read(alias: string): Promise<string | undefined> {
    const path = this.path(alias);
    const refuse = (problem: string): Error => new ToolFailure(`The secret ${path} ${problem}.`);
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
    const file = await open(path, flags).catch(({ code }: NodeJS.ErrnoException) => {
      if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
      if (code === 'ELOOP') throw refuse('is a link. Replace it with a regular file of mode 600');
      throw refuse(`cannot be read (${code}). Make it this user's own, with mode 600`);
    });
    if (!file) return undefined;
    try {
      const problem = problemWith(await file.stat());
      if (problem) throw refuse(problem);
      const password = (await file.readFile('utf8')).replace(/^\uFEFF|[\r\n]+$/g, '');
      if (!/^[^\r\n\0]+$/.test(password)) {
        throw refuse('must hold the password alone, as one line of UTF-8');
      }
      return password;
    } finally {
      await file.close();
    }
  }
}

function problemWith(stats: Stats): string | undefined {
  if (!stats.isFile()) return 'is not a regular file. Replace it with one of mode 600';
  if (stats.uid !== process.getuid?.()) return 'belongs to another user. Take it over with chown';
  if (stats.mode & 0o077) {
    return `has mode ${(stats.mode & 0o777).toString(8)}, which opens it to others. Run chmod 600 on it`;
  }
  if (stats.size > MAX_SECRET_BYTES) return 'is too long. It must hold the password alone';
  return undefined;
}
