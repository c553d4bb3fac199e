import { posix } from 'node:path';
import { ENVIRONMENT_MARKERS, Exclusions, GITIGNORE } from './exclusions';
import {
  ArchiveError,
  assertWithinLimits,
  type ProjectFile,
  type ProjectLimits,
  quote,
  tooLarge,
  tooMany,
} from './project-files';
import { type ArchiveEntry, readArchive, UNFILTERED_FACTOR } from './read-archive';

/** Of all of them together. */
const MAX_GITIGNORE_BYTES = 4 * 1024 * 1024;

interface Listed extends ArchiveEntry {
  /** Which of the archive's entries has its content. */
  readonly position: number;
}

/**
 * The files of an archive that belong to the project. The archive is listed first, so excluded
 * files are never loaded.
 */
export async function selectFiles(archive: Buffer, limits: ProjectLimits): Promise<ProjectFile[]> {
  const kept = await listKept(archive, limits);
  assertWithinLimits(kept, limits);
  const wanted = new Map<number, Listed[]>(kept.map(({ position }) => [position, []]));
  for (const file of kept) wanted.get(file.position)?.push(file);
  const files: ProjectFile[] = [];
  let position = 0;
  await readArchive(archive, limits, () => {
    const names = wanted.get(position++);
    return (
      names && ((content) => names.forEach(({ path, type }) => files.push({ path, type, content })))
    );
  });
  return files;
}

async function listKept(archive: Buffer, limits: ProjectLimits): Promise<Listed[]> {
  const exclusions = new Exclusions();
  // If two entries have the same path, the later one wins, as when unpacking.
  const listed = new Map<string, Listed>();
  let [count, bytes, ruleBytes] = [0, 0, 0];
  await readArchive(archive, limits, (entry) => {
    const { path, size, sameAs } = entry;
    const original = sameAs === undefined ? { ...entry, position: count } : listed.get(sameAs);
    if (!original) throw new ArchiveError(`The link ${quote(path)} leads outside the project.`);
    listed.set(path, { ...original, path });
    if (++count > limits.files * UNFILTERED_FACTOR) throw tooMany(limits);
    if ((bytes += size) > limits.bytes * UNFILTERED_FACTOR) throw tooLarge(limits, entry);

    const parts = path.split('/');
    const marker = parts.findIndex((part) => ENVIRONMENT_MARKERS.includes(part));
    if (marker > 0) exclusions.addEnvironment(parts.slice(0, marker).join('/'));
    if (posix.basename(path) !== GITIGNORE || entry.type === 'link') return undefined;
    if ((ruleBytes += size) > MAX_GITIGNORE_BYTES)
      throw new ArchiveError("The archive's .gitignore files are too large.");
    return (content) => exclusions.addGitignore(parts.slice(0, -1).join('/'), content);
  });
  return [...listed.values()].filter(({ path }) => !exclusions.excludesFileOrParent(path));
}
