/**
 * Loaded with `--require` into each Node process of a worker, as a file by itself.
 *
 * Many servers keep their state beside their code, which here is shared and read-only. So what they
 * write there goes to the same place under `/data/.app`, and is read back from there. An overlay mount
 * would do the same, but needs bubblewrap 0.10 and does not exist in `local` mode. This is a convenience:
 * the read-only mount is what protects the code.
 */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

type Operation = (this: unknown, ...args: unknown[]) => unknown;
/** Gives the path to use for one that is in the app. `next` is the argument after it. */
type Redirect = (path: string, next?: unknown) => string;

const { existsSync, mkdirSync, copyFileSync, statSync, readdirSync, realpathSync, constants } = fs;
const APP = realpathSync(process.env.MCP_BOX_APP as string);
const WRITES = process.env.MCP_BOX_APP_WRITES as string;
const DATA = dirname(WRITES);
const CODE = /(\.([cm]?[jt]sx?|node|wasm)|\/package\.json)$/;
const IS_PROJECT = existsSync(`${APP}/package.json`);
const WRITE_FLAGS = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT;

/** Node's own functions call each other, and must then get the path that they were given. */
let isRedirecting = false;

const isWithin = (path: string, root: string): boolean => `${path}/`.startsWith(`${root}/`);
const copyOf = (path: string): string => WRITES + path.slice(APP.length);
const isDirectory = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();
/** A call must not be able to change what later workers run. */
const isCode = (path: string): boolean => CODE.test(path) && existsSync(path) && !isDirectory(path);

function pathOf(argument: unknown): string | undefined {
  let path = Buffer.isBuffer(argument) ? argument.toString() : argument;
  if (path instanceof URL && path.protocol === 'file:') path = fileURLToPath(path);
  return typeof path === 'string' && path !== '' ? resolve(path) : undefined;
}

/**
 * A project expects to start in its own directory. So a path that `/data` lacks means the project's,
 * if that has the file or the directory for it.
 */
function inApp(argument: unknown): string | undefined {
  const path = pathOf(argument);
  if (!path || isWithin(path, APP)) return path;
  if (!IS_PROJECT || !isWithin(path, DATA) || existsSync(path)) return undefined;
  const own = APP + path.slice(DATA.length);
  const parent = dirname(own);
  const isThere = (each: string): boolean => existsSync(each) || existsSync(copyOf(each));
  return isThere(own) || (!existsSync(dirname(path)) && isThere(parent)) ? own : undefined;
}

const read: Redirect = (path) =>
  existsSync(copyOf(path)) && !isCode(path) && !isDirectory(path) ? copyOf(path) : path;

/** For what replaces or removes a file, and so has no use for its content. */
const replace: Redirect = (path) => {
  if (isCode(path)) {
    const message = `EROFS: a server cannot change its own code, '${path}'`;
    throw Object.assign(new Error(message), { code: 'EROFS', path });
  }
  const directory = isDirectory(path) ? path : dirname(path);
  if (isDirectory(directory)) mkdirSync(copyOf(directory), { recursive: true });
  return copyOf(path);
};

const change: Redirect = (path) => {
  const copy = replace(path);
  if (existsSync(path) && !existsSync(copy)) copyFileSync(path, copy);
  return copy;
};

const open: Redirect = (path, flags) => {
  const writes = typeof flags === 'number' ? flags & WRITE_FLAGS : /[wa+]/.test(flagsText(flags));
  return writes ? change(path) : read(path);
};

const flagsText = (flags: unknown): string => (typeof flags === 'string' ? flags : '');

const access: Redirect = (path, mode) =>
  typeof mode === 'number' && mode & constants.W_OK && !isCode(path) ? change(path) : read(path);

/** How each function treats its first arguments. Streams go through `open`. */
const REDIRECTS: Record<string, readonly (Redirect | undefined)[]> = {
  access: [access],
  appendFile: [change],
  chmod: [change],
  copyFile: [read, replace],
  cp: [read, replace],
  exists: [read],
  link: [change, replace],
  lstat: [read],
  mkdir: [replace],
  mkdtemp: [replace],
  open: [open],
  opendir: [read],
  readFile: [read],
  readdir: [read],
  readlink: [read],
  realpath: [read],
  rename: [change, replace],
  rm: [change],
  rmdir: [replace],
  stat: [read],
  symlink: [undefined, replace],
  truncate: [change],
  unlink: [change],
  utimes: [change],
  watch: [read],
  writeFile: [change],
};

function redirected(args: unknown[], redirects: readonly (Redirect | undefined)[]): unknown[] {
  if (isRedirecting) return args;
  isRedirecting = true;
  try {
    return args.map((argument, index): unknown => {
      const redirect = redirects[index];
      const path = redirect && inApp(argument);
      const target = path && redirect(path, args[index + 1]);
      return target && target !== pathOf(argument) ? target : argument;
    });
  } finally {
    isRedirecting = false;
  }
}

/** A directory of the app also holds what was written to it. */
function withWritten([directory, options]: unknown[], entries: unknown): unknown {
  const path = inApp(directory);
  if (!path || !Array.isArray(entries) || !isDirectory(copyOf(path))) return entries;
  const nameOf = (entry: unknown): string =>
    String(entry instanceof fs.Dirent ? entry.name : entry);
  const listed = new Set(entries.map(nameOf));
  const written = readdirSync(
    copyOf(path),
    typeof options === 'function' ? null : (options as null),
  );
  return [...(entries as unknown[]), ...written.filter((entry) => !listed.has(nameOf(entry)))];
}

function patch(owner: object, name: string, wrap: (original: Operation) => Operation): void {
  const original = (owner as Record<string, Operation | undefined>)[name];
  if (!original) return;
  // Such as `realpath.native`, and the way to promisify `exists`.
  const properties = Object.getOwnPropertyDescriptors(original);
  Reflect.set(owner, name, Object.defineProperties(wrap(original), properties));
}

for (const [name, redirects] of Object.entries(REDIRECTS)) {
  const finish = name === 'readdir' ? withWritten : (_: unknown, result: unknown) => result;
  patch(fs, `${name}Sync`, (original) => (...args) => {
    return finish(args, original(...redirected(args, redirects)));
  });
  patch(fs.promises, name, (original) =>
    name === 'watch'
      ? (...args) => original(...redirected(args, redirects))
      : async (...args) => finish(args, await original(...redirected(args, redirects))),
  );
  patch(fs, name, (original) => (...args) => {
    const callback = args.at(-1);
    if (typeof callback !== 'function') return original(...redirected(args, redirects));
    let actual: unknown[];
    try {
      actual = redirected(args, redirects);
    } catch (error) {
      return process.nextTick(callback, error);
    }
    if (name !== 'readdir') return original(...actual);
    return original(...actual.slice(0, -1), (error: unknown, entries: unknown) =>
      (callback as Operation)(error, withWritten(args, entries)),
    );
  });
}

/** SQLite opens its file in C, so the path is changed where a database is constructed. */
function redirectDatabase(exports: unknown, name: string): void {
  const original: unknown = Reflect.get(Object(exports) as object, name);
  if (typeof original !== 'function') return;
  const construct = (target: typeof original, args: unknown[], subclass: typeof original): object =>
    Reflect.construct(target, redirected(args, [change]), subclass) as object;
  Reflect.set(exports as object, name, new Proxy(original, { construct }));
}

patch(process, 'dlopen', (original) => (...args) => {
  original.apply(process, args);
  redirectDatabase((args[0] as { exports: unknown }).exports, 'Database');
});

// Loading it would warn every server that it is experimental.
const emitWarning: unknown = Reflect.get(process, 'emitWarning');
process.emitWarning = () => undefined;
const builtin = Reflect.get(process, 'getBuiltinModule') as Operation | undefined;
redirectDatabase(builtin?.('node:sqlite'), 'DatabaseSync');
Reflect.set(process, 'emitWarning', emitWarning);

syncBuiltinESMExports();
