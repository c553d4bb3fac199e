import { simpleCommands } from './lexer';

export type SudoMode = 'auto' | 'true' | 'false';

/** Programs that run the rest of their arguments as a command, with their options that take a value. */
const WRAPPERS = new Map([
  ['builtin', ''],
  ['command', ''],
  ['nohup', ''],
  ['setsid', ''],
  ['env', '-u -C --unset --chdir'],
  ['exec', '-a'],
  ['flock', '-w -E --timeout'],
  ['ionice', '-c -n --class --classdata'],
  ['nice', '-n --adjustment'],
  ['stdbuf', '-i -o -e --input --output --error'],
  ['time', '-f -o --format --output'],
  ['timeout', '-k -s --kill-after --signal'],
  ['watch', '-n --interval'],
  ['xargs', '-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs'],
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

  const valued = WRAPPERS.get(program);
  // `command -v sudo` only looks it up.
  if (program === 'command' && /^-p?[vV]/.test(args[0] ?? '')) return [];
  // The lock file or the duration comes before the command.
  const skipped = program === 'flock' || program === 'timeout' ? 1 : 0;
  if (valued !== undefined) return programsOf(operandsOf(args, valued).slice(skipped), depth + 1);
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

function operandsOf(args: readonly string[], valued: string): string[] {
  let at = 0;
  for (let word = args[at]; word?.startsWith('-'); word = args[at]) {
    at += valued.split(' ').includes(word) ? 2 : 1;
    if (word === '--') break;
  }
  return args.slice(at);
}

/** What follows `-c`, also in a cluster such as `-lc`. */
function shellScript(args: readonly string[]): string {
  const flag = args.findIndex((word) => /^-[a-z]+$/.test(word) && word.includes('c'));
  if (flag < 0) return '';
  return operandsOf(args.slice(flag + 1), '-o')[0] ?? '';
}
