import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import type { ProjectFile } from './project-files';
import { readArchive } from './read-archive';

/** A stored archive already passed the limits that applied when it was saved. */
export const NO_LIMITS = { bytes: Infinity, files: Infinity };

/** Writes a stored archive into an empty directory. */
export async function unpack(archive: Buffer, directory: string): Promise<void> {
  const files: ProjectFile[] = [];
  await readArchive(archive, NO_LIMITS, ({ path, type }) => (content) => {
    files.push({ path: join(directory, path), type, content });
  });
  for (const parent of new Set(files.map(({ path }) => dirname(path))))
    await mkdir(parent, { recursive: true });
  // Links come last, so nothing is written through one, even from an archive of an edited backup.
  await pLimit(4).map(
    files.filter(({ type }) => type !== 'link'),
    ({ path, type, content }) =>
      writeFile(path, content, { mode: type === 'file' ? 0o644 : 0o755 }),
  );
  for (const { path, type, content } of files) if (type === 'link') await symlink(content, path);
}
