import type { SudoMode } from '../remote/remote-command';
import { simpleCommands } from './lexer';

interface Wrapper {
  /** The options whose value is the next word. */
  readonly valued?: string;
  /** How many operands come before the command. */
  readonly operands?: number;
}

/** Programs that run the rest of their arguments as a command. */
const WRAPPERS = new Map<string, Wrapper>([
  ['builtin', {}],
  ['command', {}],
  ['nohup', {}],
  ['setsid', {}],
  ['env', { valued: '-u -C --unset --chdir' }],
  ['exec', { valued: '-a' }],
  ['flock', { valued: '-w -E --timeout', operands: 1 }],
  ['ionice', { valued: '-c -n --class --classdata' }],
  ['nice', { valued: '-n --adjustment' }],
  ['stdbuf', { valued: '-i -o -e --input --output --error' }],
  ['time', { valued: '-f -o --format --output' }],
  ['timeout', { valued: '-k -s --kill-after --signal', operands: 1 }],
  ['watch', { valued: '-n --interval' }],
  ['xargs', { valued: '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs' }],
]);

const SHELLS = new Set(['sh', 'bash', 'dash', 'zsh', 'ash', 'ksh', 'mksh', 'fish']);
const ASSIGNMENT = /^[A-Za-z_]\w*\+?=/;
/** Deeper than any real command, and bounds the work on one that nests without end. */
const MAX_DEPTH = 16;

/** Whether a script runs sudo: as the caller says, or with `auto` as far as its text shows. */
export function runsSudo(script: string, mode: SudoMode = 'auto'): boolean {
  if (mode !== 'auto') return mode === 'true';
  return programsOfScript(script, 0).some((path) => /(^|\/)sudo$/.test(path));
}

/** Whether the text shows a sudo that is not looked up in PATH. */
export function namesSudoByPath(script: string): boolean {
  return programsOfScript(script, 0).some((path) => path.endsWith('/sudo'));
}

function programsOfScript(script: string, depth: number): string[] {
  return simpleCommands(script).flatMap((words) => programsOf(words, depth));
}

/** The program that a command names, and those that it in turn is told to run. */
function programsOf(words: readonly string[], depth: number): string[] {
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  if (start < 0 || depth > MAX_DEPTH) return [];
  const [path = '', ...args] = words.slice(start);
  const program = path.slice(path.lastIndexOf('/') + 1);

  const wrapper = WRAPPERS.get(program);
  // `command -v sudo` only looks it up.
  if (program === 'command' && /^-p?[vV]/.test(args[0] ?? '')) return [];
  if (wrapper) return programsOf(wrappedCommand(args, wrapper), depth + 1);
  if (program === 'eval') return programsOfScript(args.join(' '), depth + 1);
  if (program === 'function') return programsOf(args.slice(2), depth + 1);
  if (SHELLS.has(program)) return programsOfScript(shellScript(args), depth + 1);
  if (program === 'find')
    return findActions(args).flatMap((action) => programsOf(action, depth + 1));
  return [path];
}

/** The commands of each `-exec`. */
function findActions(args: readonly string[]): string[][] {
  const actions: string[][] = [];
  for (const word of args) {
    if (/^-exec(dir)?$/.test(word)) actions.push([]);
    else actions.at(-1)?.push(word);
  }
  return actions;
}

function wrappedCommand(args: readonly string[], { valued = '', operands = 0 }: Wrapper): string[] {
  let at = 0;
  for (let word = args[at]; word?.startsWith('-'); word = args[at]) {
    at += valued.split(' ').includes(word) ? 2 : 1;
    if (word === '--') break;
  }
  return args.slice(at + operands);
}

/** What follows `-c`, also in a cluster such as `-lc`. */
function shellScript(args: readonly string[]): string {
  const flag = args.findIndex((word) => /^-[a-z]+$/.test(word) && word.includes('c'));
  if (flag < 0) return '';
  return wrappedCommand(args.slice(flag + 1), { valued: '-o' })[0] ?? '';
}
