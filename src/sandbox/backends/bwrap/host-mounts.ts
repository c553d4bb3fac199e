import { constants } from 'node:fs';
import { type FileHandle, open, readdir, readFile, readlink, realpath } from 'node:fs/promises';
import { homedir, userInfo } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { attempt } from '../../../common/attempt';
import { errorCode } from '../../../common/disk';
import { runtimeDirectoryPath } from '../../../common/runtime-directory';
import type { Settings } from '../../../config/settings';
import type { WorkerEnvironment } from '../../environments/venv';
import type { HostMount } from '../../program';
import { LoadError } from '../../sandbox.errors';
import type { Bubblewrap, OpenMount } from './bwrap-process';
import { MountTable } from './mount-table';
import { overlaps, plain } from './mount-targets';
import { serverDirectories } from './mounts';

/**
 * These file systems expose or control the host's processes, devices and kernel, wherever they are
 * mounted.
 */
const KERNEL_FILE_SYSTEMS =
  /^(proc|sysfs|devtmpfs|devpts|cgroup2?|debugfs|tracefs|securityfs|configfs|efivarfs|bpf|pstore|binfmt_misc|mqueue|nsfs|fusectl|selinuxfs)$/;
const SYSTEM_DIRECTORIES = ['/bin', '/boot', '/etc', '/lib', '/lib64', '/sbin', '/usr'];
const OPEN_FAILURES: Partial<Record<string, string>> = {
  ENOENT: 'it does not exist',
  ENOTDIR: 'it is not a directory',
  EACCES: "the server's user may not read it",
};

interface Forbidden {
  readonly path: string;
  /** Such as "the Box's own". */
  readonly what: string;
  /** It may be mounted read-only, but write access would let a tool run code outside the sandbox. */
  readonly mayBeRead?: boolean;
}

/**
 * Opens and checks a policy's mounts, and keeps them open during the work. bubblewrap gets the
 * descriptor that was checked, so swapping a symlink afterwards has no effect.
 */
export async function withHostMounts<T>(
  mounts: readonly HostMount[] = [],
  host: { bwrap: Bubblewrap; settings: Settings; environment?: WorkerEnvironment },
  work: (opened: OpenMount[]) => Promise<T>,
): Promise<T> {
  if (mounts.length === 0) return work([]);
  if (!host.bwrap.canBindDescriptors) {
    throw new LoadError(
      'This bubblewrap lacks --bind-fd, which "mounts" needs. Install 0.10 or later, or your distribution\'s security update.',
    );
  }
  const pythonRoots = host.environment?.pythonRoots ?? [];
  const forbidden = await forbiddenPaths(host.settings, pythonRoots);
  const table = new MountTable(await readFile('/proc/self/mountinfo', 'utf8'));
  const handles: FileHandle[] = [];
  try {
    const opened = [];
    for (const { source, target, writable = false } of mounts) {
      const refuse = (reason: string): never => {
        throw new LoadError(`Cannot mount ${source} at ${target}: ${reason}.`);
      };
      const python = pythonRoots.find((root) => root !== '/' && overlaps(root, plain(target)));
      if (python) refuse(`the target overlaps the interpreter's directory, ${python}`);
      const handle = await open(source, constants.O_RDONLY | constants.O_DIRECTORY).catch(
        (error: Error) => refuse(OPEN_FAILURES[errorCode(error) ?? ''] ?? error.message),
      );
      handles.push(handle);
      const real = await readlink(`/proc/self/fd/${handle.fd}`);
      const reason = refusalOf(real, writable, forbidden, table);
      if (reason)
        refuse(real === plain(source) ? `it ${reason}` : `it leads to ${real}, which ${reason}`);
      opened.push({ descriptor: handle.fd, path: plain(target), writable });
    }
    return await work(opened);
  } finally {
    await Promise.all(handles.map((handle) => handle.close()));
  }
}

/**
 * The reason to refuse a mount, worded to follow "It …". Compares locations on disk as well as
 * paths, to detect bind mounts.
 */
export function refusalOf(
  real: string,
  writable: boolean,
  forbidden: readonly Forbidden[],
  table: MountTable,
): string | undefined {
  const shown = table.locationsOf(real);
  const isShown = (path: string): boolean =>
    overlaps(path, real) ||
    table
      .locationsOf(path)
      .some((one) =>
        shown.some((each) => each.device === one.device && overlaps(each.path, one.path)),
      );
  const found = forbidden.find(({ path, mayBeRead }) => (writable || !mayBeRead) && isShown(path));
  if (found) {
    const remedy = found.mayBeRead ? '. Mount it read-only, or choose another directory' : '';
    return `overlaps ${found.path}, ${found.what}${remedy}`;
  }
  const kernel = shown.find(({ type }) => KERNEL_FILE_SYSTEMS.test(type));
  return kernel && `holds a ${kernel.type} file system, which belongs to the kernel`;
}

async function forbiddenPaths(
  { paths, hostops }: Settings,
  pythonRoots: readonly string[],
): Promise<Forbidden[]> {
  // ssh uses the account's home directory, while the settings use HOME.
  const homes = [...new Set([homedir(), attempt(() => userInfo().homedir) ?? homedir()])];
  const sshDirectories = homes.map((home) => join(home, '.ssh'));
  const { configFile, managedConfigFile, knownHostsFile, secretDir } = hostops;
  const ssh = [...sshDirectories, configFile, managedConfigFile, knownHostsFile, secretDir];
  const own = [
    ...serverDirectories(paths),
    dirname(paths.config),
    paths.cache,
    runtimeDirectoryPath(),
  ];
  const programs = [
    ...SYSTEM_DIRECTORIES,
    ...pythonRoots,
    ...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute),
    ...homes.flatMap((home) => ['.config', '.pyenv', '.local/share/uv'].map((n) => join(home, n))),
    dirname(process.execPath),
  ];
  const groups: [(string | undefined)[], Omit<Forbidden, 'path'>][] = [
    [own, { what: 'where the Box keeps its own files' }],
    [[...ssh, ...(await linksIn(sshDirectories))], { what: "where the server's SSH files are" }],
    [['/proc', '/sys', '/dev'], { what: 'which belongs to the kernel' }],
    [programs, { what: "where the server's programs or their settings are", mayBeRead: true }],
  ];
  const listed = groups.flatMap(([list, about]) =>
    [...new Set(list)].map(async (path) =>
      (path === undefined ? [] : await namesOf(path)).map((name) => ({ ...about, path: name })),
    ),
  );
  return (await Promise.all(listed)).flat();
}

/** Keys and configs are often links into a repository of dotfiles. */
async function linksIn(directories: readonly string[]): Promise<string[]> {
  const links = directories.map(async (directory) =>
    (await readdir(directory, { withFileTypes: true }).catch(() => []))
      .filter((entry) => entry.isSymbolicLink())
      .map(({ name }) => join(directory, name)),
  );
  return (await Promise.all(links)).flat();
}

/**
 * The real path, which need not exist yet. If the last component is a symlink, also the link's own
 * location.
 */
async function namesOf(path: string): Promise<string[]> {
  const [parent = '/'] = path === '/' ? [] : await namesOf(dirname(path));
  const place = join(parent, basename(path));
  return [...new Set([await realpath(place).catch(() => place), place])];
}
