import { createReadStream } from 'node:fs';
import { copyFile, link, mkdir, readdir, readlink, realpath, symlink } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type ReadEntry, Unpack } from 'tar';
import { LoadError } from '../../sandbox.errors';

const MAX_ENTRIES = 500_000;

/** Copies a directory of the cache into another. Its files never change, so they are shared. */
export async function linkTree(source: string, target: string): Promise<void> {
  await mkdir(target, { recursive: true });
  const entries = await readdir(source, { withFileTypes: true });
  const copies = entries.map(async (entry) => {
    const [from, to] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isDirectory()) return linkTree(from, to);
    if (entry.isSymbolicLink()) return symlink(await readlink(from), to);
    return link(from, to).catch(() => copyFile(from, to));
  });
  await Promise.all(copies);
}

/** Unpacks the tar file of a build, which is untrusted. Returns its links, which it has not made. */
export async function unpackBuild(
  archive: string,
  directory: string,
  maxBytes: number,
): Promise<Map<string, string>> {
  const links = new Map<string, string>();
  let [bytes, entries] = [0, 0];
  const filter = (path: string, entry: unknown): boolean => {
    const { type, size, linkpath = '' } = entry as ReadEntry;
    if ((bytes += size) > maxBytes || ++entries > MAX_ENTRIES) {
      unpack.abort(new Error(`it is larger than ${maxBytes} bytes or ${MAX_ENTRIES} files`));
      return false;
    }
    if (type === 'SymbolicLink') links.set(path, linkpath);
    return type === 'File' || type === 'Directory';
  };
  const options = { cwd: directory, strict: true, preserveOwner: false, noMtime: true };
  const unpack: Unpack = new Unpack({ ...options, filter });
  await pipeline(createReadStream(archive), unpack).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOSPC') throw error;
    throw new LoadError(`What the build made cannot be unpacked: ${error.message}`);
  });
  return links;
}

/** Makes the links that stay in the directory. Others, as to the build's Python, are dropped. */
export async function makeLinks(directory: string, links: Map<string, string>): Promise<void> {
  const root = await realpath(directory);
  const isInside = (path: string): boolean => path.startsWith(`${root}/`);
  for (const [name, target] of links) {
    const path = resolve(root, name);
    const parent = dirname(path);
    const destination = resolve(parent, target);
    if (!isInside(path) || !isInside(destination)) continue;
    // Skip a link under another link, where `..` might not resolve as it appears to.
    if ((await realpath(parent).catch(() => undefined)) !== parent) continue;
    await symlink(relative(parent, destination), path).catch(() => undefined);
  }
}
