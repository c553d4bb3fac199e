import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Header, Pax } from 'tar';
import { ArchiveError, parentsOf, type ProjectFile, quote } from './project-files';

export interface CanonicalArchive {
  readonly archive: Buffer;
  readonly files: number;
  /** Of the files, unpacked. */
  readonly bytes: number;
}

const BLOCK = 512;
const MAX_LINK_BYTES = 768;
const MAX_LINK_HOPS = 40;
const GZIP_SYSTEM = { offset: 9, unknown: 255 };
/** A package of one of these names would hide the library that it is written on. */
const LIBRARIES = ['mcp', 'fastmcp'];
const MANIFESTS = ['pyproject.toml', 'requirements.txt', 'fastmcp.json', 'package.json'];

/** A tar.gz that depends only on the files' paths, contents and executable bits. */
export async function canonicalArchive(given: readonly ProjectFile[]): Promise<CanonicalArchive> {
  if (given.length === 0)
    throw new ArchiveError('The project has no files, apart from those that are ignored.');
  const files = withoutTopFolders(given).toSorted((one, other) => (one.path < other.path ? -1 : 1));
  assertSelfContained(files);
  const archive = await promisify(gzip)(Buffer.concat([...tarBlocks(files)]), {
    chunkSize: 1024 * 1024,
  });
  archive[GZIP_SYSTEM.offset] = GZIP_SYSTEM.unknown;
  const bytes = files.reduce((sum, { content }) => sum + content.length, 0);
  return { archive, files: files.length, bytes };
}

/** Whether a folder with these files is only a Python package, whose name its imports need. */
export function isBarePackage(name: string, files: readonly ProjectFile[]): boolean {
  const paths = new Set(files.map(({ path }) => path));
  if (
    !/^[a-z_]\w*$/i.test(name) ||
    LIBRARIES.includes(name) ||
    MANIFESTS.some((each) => paths.has(each))
  )
    return false;
  const imports = new RegExp(`^[ \\t]*(?:from|import) ${name}\\.(\\w+)`, 'gm');
  const children = new Set([...paths].map((path) => path.replace(/(\.py$|\/.*)/, '')));
  const importsItself = ({ path, content }: ProjectFile): boolean =>
    path.endsWith('.py') &&
    [...String(content).matchAll(imports)].some(([, child = '']) => children.has(child));
  return !children.has(name) && (paths.has('__init__.py') || files.some(importsItself));
}

function withoutTopFolders(files: readonly ProjectFile[]): readonly ProjectFile[] {
  const top = `${files[0]?.path.split('/')[0]}/`;
  if (!files.every(({ path }) => path.startsWith(top))) return files;
  const inner = files.map((file) => ({ ...file, path: file.path.slice(top.length) }));
  return isBarePackage(top.slice(0, -1), inner) ? files : withoutTopFolders(inner);
}

function assertSelfContained(files: readonly ProjectFile[]): void {
  const paths = new Set(files.map(({ path }) => path));
  const links = new Map(
    files.filter(({ type }) => type === 'link').map(({ path, content }) => [path, String(content)]),
  );
  for (const path of paths) {
    if (/\p{Cc}/u.test(path))
      throw new ArchiveError(`The name ${quote(path)} has a control character. Rename it.`);
  }
  for (const [path, target] of links) {
    if (!/^\P{Cc}+$/u.test(target) || Buffer.byteLength(target) > MAX_LINK_BYTES)
      throw new ArchiveError(`The link ${quote(path)} has no valid target.`);
    if (!staysInside(path, links)) throw linkLeaves(path, target);
  }
  for (const path of paths) {
    const parent = parentsOf(path).find((each) => paths.has(each));
    if (parent)
      throw new ArchiveError(`${quote(path)} is inside ${quote(parent)}, which is no directory.`);
  }
}

export function linkLeaves(path: string, target: string): ArchiveError {
  return new ArchiveError(
    `The link ${quote(path)} leads outside the project, to ${quote(target)}. ` +
      'Put a copy in its place, or list it in .gitignore.',
  );
}

/** Follows a path as the kernel would, since `..` after a link starts from that link's target. */
function staysInside(path: string, links: ReadonlyMap<string, string>): boolean {
  const reached: string[] = [];
  const ahead = path.split('/');
  let hops = 0;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (reached.pop() === undefined) return false;
      continue;
    }
    const target = links.get([...reached, part].join('/'));
    if (target === undefined) reached.push(part);
    else if (posix.isAbsolute(target)) return false;
    else if (++hops > MAX_LINK_HOPS) throw new ArchiveError(`The link ${quote(path)} is a loop.`);
    else ahead.unshift(...target.normalize('NFC').split('/'));
  }
  return true;
}

function* tarBlocks(files: readonly ProjectFile[]): Iterable<Buffer> {
  for (const { path, type, content } of files) {
    const linkpath = type === 'link' ? String(content).normalize('NFC') : undefined;
    const size = type === 'link' ? 0 : content.length;
    const header = new Header({
      ...{ path, linkpath, size, uid: 0, gid: 0, mtime: new Date(0) },
      type: type === 'link' ? 'SymbolicLink' : 'File',
      mode: type === 'file' ? 0o644 : 0o755,
    });
    const block = Buffer.alloc(BLOCK);
    const needsPax = header.encode(block);
    yield* [
      ...(needsPax ? [new Pax({ path, linkpath }).encode()] : []),
      block,
      content.subarray(0, size),
      Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK),
    ];
  }
  yield Buffer.alloc(2 * BLOCK);
}
