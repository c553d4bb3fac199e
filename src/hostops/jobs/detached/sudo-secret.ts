import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { ToolFailure } from '../../../common/tool-error';

/** The sudo password of a host, or undefined where none is stored. */
export async function readSudoSecret(
  directory: string,
  alias: string,
): Promise<string | undefined> {
  if (alias.includes('/')) return undefined;
  const path = join(directory, `${alias}.secret`);
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(
    (error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT')
        throw new ToolFailure(`The secret cannot be read: ${error.message}`);
    },
  );
  if (!file) return undefined;
  try {
    const stats = await file.stat();
    if (!stats.isFile() || stats.uid !== process.getuid?.() || stats.mode & 0o077) {
      throw new ToolFailure(`${path} must be a regular file of your own with mode 0600.`);
    }
    const secret = (await file.readFile('utf8')).replace(/^\ufeff|[\r\n]+$/g, '');
    if (/^[^\0\r\n]+$/.test(secret)) return secret;
    throw new ToolFailure(`${path} must hold the password on one line.`);
  } finally {
    await file.close();
  }
}
