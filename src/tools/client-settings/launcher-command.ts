import { InvalidError } from '../../common/refusals';
import { isGitUrl } from '../../common/source-address';

/** What an entry of a client's settings starts. */
export interface Launched {
  readonly source: string;
  readonly entry?: string;
  readonly args?: string[];
  readonly headers?: Record<string, string>;
}

/** The message says why an entry cannot be taken. */
export class UnsupportedError extends InvalidError {}

interface Launcher {
  readonly registry: 'npm' | 'pypi';
  /** The options that name the package, in which case the first other word is its command. */
  readonly from: readonly string[];
  /** Options that do not change what runs, and those of them that take a value. */
  readonly ignored: RegExp;
  readonly ignoredWithValue: readonly string[];
}

const NPX: Launcher = {
  registry: 'npm',
  from: ['-p', '--package'],
  ignored: /^(-y|--yes|-q|--quiet|-s|--silent|--bun|--prefer-(on|off)line|--no-[\w-]+)$/,
  ignoredWithValue: ['--loglevel', '--cache'],
};
const UVX: Launcher = {
  registry: 'pypi',
  from: ['--from', '--spec'],
  ignored: /^(-[qvnU]+|--quiet|--verbose|--isolated|--refresh|--upgrade|--native-tls|--no-[\w-]+)$/,
  ignoredWithValue: ['-p', '--python', '--cache-dir', '--refresh-package'],
};
const LAUNCHERS: readonly (readonly [words: string, Launcher])[] = [
  ['npx', NPX],
  ['bunx', NPX],
  ['npm exec', NPX],
  ['pnpm dlx', NPX],
  ['yarn dlx', NPX],
  ['uvx', UVX],
  ['uv tool run', UVX],
  ['pipx run', UVX],
];

/** Reads a command such as `npx -y NAME ARGS` or `uvx --from NAME COMMAND`. */
export function readCommand(command: string, args: readonly string[]): Launched {
  // Cursor also takes the whole command line in `command`.
  const [first = '', ...others] =
    args.length === 0 && /^\w+ /.test(command) ? command.trim().split(/\s+/) : [command, ...args];
  const program = first.replace(/^.*[/\\]/, '').replace(/\.(cmd|exe|bat)$/i, '');
  if (program.toLowerCase() === 'cmd' && others[0]?.toLowerCase() === '/c')
    return readCommand(others[1] ?? '', others.slice(2));
  const words = [program, ...others];
  for (const [start, launcher] of LAUNCHERS) {
    const length = start.split(' ').length;
    if (words.slice(0, length).join(' ') === start)
      return readLaunch(start, launcher, words.slice(length));
  }
  if (/^(docker|podman)$/.test(program)) {
    throw new UnsupportedError(
      `It runs ${program}, and MCP Box starts no containers. If the server is also on PyPI or npm, add it as pypi:NAME or npm:NAME.`,
    );
  }
  throw new UnsupportedError(
    `Its command, ${program}, is a program on the client's machine. Add the server's directory, or its pypi: or npm: package.`,
  );
}

function readLaunch(name: string, launcher: Launcher, words: readonly string[]): Launched {
  const rest = [...words];
  let from: string | undefined;
  while (rest[0]?.startsWith('-')) {
    const [option = '', attached] = (rest.shift() as string).split(/=(.*)/s);
    if (option === '--') break;
    if (launcher.ignored.test(option)) continue;
    const isFrom = launcher.from.includes(option) && from === undefined;
    if (!isFrom && !launcher.ignoredWithValue.includes(option))
      throw new UnsupportedError(
        `It gives ${name} the option ${option}, which MCP Box does not support.`,
      );
    const value = attached ?? rest.shift();
    if (isFrom) from = value;
  }
  const [target, ...args] = rest;
  if (target === undefined) throw new UnsupportedError(`It gives ${name} no package.`);
  const spec = from ?? target;
  if (launcher === NPX && /^mcp-remote(@|$)/.test(spec)) return readBridge(args);
  if (/^[./~]|^[a-z]:[/\\]/i.test(spec))
    throw new UnsupportedError(`It runs the directory ${spec}. Add that as a project.`);
  const source = isGitUrl(spec) ? spec : `${launcher.registry}:${spec}`;
  return { source, ...(from !== undefined && { entry: target }), ...(args.length > 0 && { args }) };
}

/** `mcp-remote` only connects a stdio client to a URL, which the Box does itself. */
function readBridge(args: readonly string[]): Launched {
  const source = args.find((word) => /^https?:\/\//.test(word));
  if (!source) throw new UnsupportedError('It gives mcp-remote no URL.');
  const headers = args
    .filter((_, index) => args[index - 1] === '--header')
    .map((line) => line.split(/:\s*(.*)/s).slice(0, 2) as [string, string]);
  return { source, headers: Object.fromEntries(headers) };
}
