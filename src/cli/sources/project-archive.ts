import { existsSync } from 'node:fs';
import { lstat, mkdir, mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ignoreMissing, versionOf } from '../../common/disk';
import { sha256 } from '../../common/sha256';
import { isGitUrl } from '../../common/source-address';
import { canonicalArchive } from '../../tools/sources/project/archive/canonical-archive';
import {
  folderNameOf,
  originOf,
  parseGitAddress,
} from '../../tools/sources/project/archive/git-address';
import {
  parentsOf,
  type ProjectFile,
  type ProjectLimits,
} from '../../tools/sources/project/archive/project-files';
import { selectFiles } from '../../tools/sources/project/archive/select-files';
import { checkOut } from './git-checkout';
import { readProjectDirectory, walkProject } from './project-directory';

/**
 * A directory, an archive file or a git URL as a tar.gz for `POST /api/v1/archives`, without what must
 * stay on this machine. `limits` are those of `GET /api/v1/archives/limits`.
 */
export async function packProject(
  location: string,
  limits: ProjectLimits,
): Promise<{ archive: Buffer; origin?: string }> {
  const { files, origin } =
    isGitUrl(location) && !existsSync(location)
      ? await readRepository(location, limits)
      : { files: await readPath(location, limits), origin: undefined };
  const { archive } = await canonicalArchive(files);
  return { archive, origin };
}

/** A fingerprint that changes whenever a file to be uploaded does. It reads no file's content. */
export async function projectStamp(directory: string): Promise<string> {
  if (!(await stat(directory)).isDirectory()) return versionOf(directory);
  const files = [...walkProject(directory)];
  return sha256(JSON.stringify(files.map(({ path, size, changedMs }) => [path, size, changedMs])));
}

async function readPath(path: string, limits: ProjectLimits): Promise<ProjectFile[]> {
  const stats = await stat(path).catch(ignoreMissing);
  if (!stats) throw new Error(`There is no file or directory ${path}.`);
  if (stats.isDirectory()) return readProjectDirectory(path, limits);
  return selectFiles(await readFile(path), limits);
}

async function readRepository(
  url: string,
  limits: ProjectLimits,
): Promise<{ files: ProjectFile[]; origin: string }> {
  const address = parseGitAddress(url);
  const { subdirectory = '' } = address;
  const scratch = await mkdtemp(join(tmpdir(), 'mcp-box-git-'));
  try {
    const checkout = join(scratch, folderNameOf(address));
    await mkdir(checkout);
    const commit = await checkOut(address, checkout);
    // A link in the repository could lead to any directory of this machine.
    for (const folder of parentsOf(`${subdirectory}/`)) {
      const stats = await lstat(join(checkout, folder)).catch(ignoreMissing);
      if (!stats?.isDirectory()) throw new Error(`The repository has no directory "${folder}".`);
    }
    const root = join(checkout, subdirectory);
    const files = await readProjectDirectory(root, limits, { isCheckout: true });
    return { files, origin: originOf(address, commit) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
