import { readdir } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Environment } from '../../config/settings';

/** The files on `PATH` whose names match, in its order. Relative entries are not trusted. */
export async function findOnPath(name: RegExp, env: Environment): Promise<string[]> {
  const directories = new Set((env.PATH ?? '').split(delimiter).filter(isAbsolute));
  const found = await Promise.all(
    [...directories].map(async (directory) => {
      const files = await readdir(directory).catch(() => []);
      return files.filter((file) => name.test(file)).map((file) => join(directory, file));
    }),
  );
  return found.flat();
}
