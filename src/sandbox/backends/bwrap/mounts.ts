import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Paths } from '../../../config/settings';
import type { WorkerEnvironment } from '../../environments/venv';
import { SYSTEM_FILES } from './system-files';

/** One thing in the sandbox's read-only view of the host. */
export type Mount =
  | { readonly kind: 'bind'; readonly path: string; readonly source: string }
  | { readonly kind: 'link'; readonly path: string; readonly target: string }
  | { readonly kind: 'hide'; readonly path: string };

export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.replace(/\/?$/, '/'));
}

/**
 * Orders mounts from outermost to innermost, drops those that an outer mount already shows, and
 * hides each of the server's directories (real paths) wherever a mount would expose it.
 */
export function planMounts(visible: readonly Mount[], hidden: readonly string[]): Mount[] {
  const covers = visible.flatMap((mount): Mount[] =>
    mount.kind === 'bind'
      ? hidden
          .filter((path) => path !== mount.source && isWithin(path, mount.source))
          .map((path) => ({ kind: 'hide', path: mount.path + path.slice(mount.source.length) }))
      : [],
  );
  const plan: Mount[] = [];
  for (const mount of [...visible, ...covers].sort((a, b) => a.path.length - b.path.length)) {
    const outer = plan.findLast(({ path }) => isWithin(mount.path, path));
    const isShown = outer !== undefined && outer.kind !== 'hide';
    if (mount.kind === 'hide' ? outer?.kind === 'bind' : !isShown) plan.push(mount);
  }
  return plan;
}

export function mountArguments(plan: readonly Mount[]): string[] {
  const mounted = plan.flatMap((mount) => {
    if (mount.kind === 'bind') return ['--ro-bind', mount.source, mount.path];
    return mount.kind === 'link'
      ? ['--symlink', mount.target, mount.path]
      : ['--tmpfs', mount.path];
  });
  // A mount that hides a directory stays writable until the mount points inside it have been created.
  const sealed = plan.flatMap(({ kind, path }) => (kind === 'hide' ? ['--remount-ro', path] : []));
  return [...mounted, ...sealed];
}

const PROGRAM_DIRECTORIES = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec'];
const SYSTEM_PREFIXES = ['/', '/usr', '/usr/local'];
const SYSTEM_DATA = [
  '/usr/share',
  '/usr/local/share/ca-certificates',
  '/etc/alternatives',
  '/etc/ca-certificates',
  '/etc/crypto-policies',
  '/etc/fonts',
  '/etc/ld.so.cache',
  '/etc/localtime',
  '/etc/mime.types',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/cert.pem',
  '/etc/pki/tls/certs',
  '/etc/ssl/cert.pem',
  '/etc/ssl/certs',
  '/etc/ssl/openssl.cnf',
];

const programDirectories = (prefix: string): string[] =>
  PROGRAM_DIRECTORIES.map((name) => join(prefix, name));

const bind = (path: string): Mount => ({ kind: 'bind', path, source: realpathSync(path) });

export const INSIDE = { guest: '/box/guest', venv: '/box/venv', scratch: '/tmp' };

export function workerMounts(
  environment: WorkerEnvironment,
  paths: Paths,
  nodePaths: readonly string[] = [],
): Mount[] {
  const { pythonRoots, guest, venv, sitePackages } = environment;
  const visible: Mount[] = [
    ...systemMounts(),
    ...[...pythonMounts(pythonRoots), ...nodePaths.map(bind)].map((mount) => ({
      ...mount,
      path: clearOfData(mount.path),
    })),
    { kind: 'bind', path: INSIDE.guest, source: guest },
    { kind: 'bind', path: INSIDE.venv, source: venv },
    {
      kind: 'link',
      path: '/box/site-packages',
      target: INSIDE.venv + sitePackages.slice(venv.length),
    },
  ];
  return planMounts(visible, serverDirectories(paths));
}

/** Moves host paths under /data elsewhere, because in the sandbox /data belongs to the tool. */
export function clearOfData(path: string): string {
  return isWithin(path, '/data') ? `/box/host${path}` : path;
}

/** The system's programs, libraries and certificates. */
export function systemMounts(): Mount[] {
  return [...SYSTEM_PREFIXES.flatMap(programDirectories), ...SYSTEM_DATA, ...SYSTEM_FILES]
    .filter((path) => existsSync(path))
    .map((path) =>
      staysLink(path) ? { kind: 'link', path, target: readlinkSync(path) } : bind(path),
    );
}

/** A link into /usr needs no mount, and programs read the time zone's name from the /etc/localtime link. */
function staysLink(path: string): boolean {
  if (!lstatSync(path).isSymbolicLink()) return false;
  return dirname(path) === '/' || /^(\.\.)?\/usr\/(share|lib)\//.test(readlinkSync(path));
}

/** An interpreter's directories. If its prefix holds more than Python, only the programs are mounted. */
function pythonMounts(roots: readonly string[]): Mount[] {
  const shared = [homedir(), join(homedir(), '.local'), '/opt'];
  return roots
    .filter((root) => !SYSTEM_PREFIXES.includes(root))
    .flatMap((root) => (shared.includes(root) ? programDirectories(root) : [root]))
    .filter((path) => existsSync(path))
    .map(bind);
}

/** Where the server keeps its code, settings and data, as real paths. */
export function serverDirectories(paths: Paths): string[] {
  const checkout = resolve(__dirname, '../../../..');
  const settingsDirectory = existsSync('.env') ? [process.cwd()] : [];
  const { config, logs, data, cache } = paths;
  return [checkout, ...settingsDirectory, dirname(config), config, logs, data, cache]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));
}
