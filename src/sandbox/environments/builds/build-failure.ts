import { definitions } from '../../../config/definitions';
import { LoadError } from '../../sandbox.errors';
import type { BuildError } from './build-sandbox';

const LOG_LINES = 40;
const { buildMemoryBytes, workerProcesses } = definitions.limits;
const INSTALL = "Install it on the server's machine";

/** The first that matches is named. `$1` is what the symptom captures. */
const CAUSES: readonly (readonly [symptom: RegExp, cause: string])[] = [
  [/No such file or directory: 'git'/, `git is missing. ${INSTALL}: sudo apt-get install git`],
  [
    /could not read Username|Authentication failed|repository '.*' not found/,
    "the repository does not exist, or is private. A build has no credentials, so put a private package on the server's index",
  ],
  [
    /is not a public address|unable to access '/,
    `it could not reach a host. One with a private address must be in ${definitions.sandbox.egressAllow.name}`,
  ],
  [
    /Python\.h: No such file/,
    "Python's headers are missing. Install them on the server's machine: sudo apt-get install python3-dev",
  ],
  [
    /fatal error: (\S{1,200}): No such file/,
    "the header $1 is missing. Install its library's -dev package on the server's machine",
  ],
  [
    /(?:command|directory:) '[\w/.-]{0,200}\b(?:gcc|cc|g\+\+|c\+\+|clang)'(?: failed: No such|$)|Unknown compiler/m,
    "there is no C compiler. Install one on the server's machine: sudo apt-get install build-essential",
  ],
  [
    /not found: make|make: (?:g\+\+|c\+\+|cc): (?:No such file|Command not found)/,
    "there is no C++ compiler. Install one on the server's machine: sudo apt-get install build-essential",
  ],
  [
    /can't find Rust compiler|Cargo, the Rust package manager, is not installed/,
    `it needs Rust. ${INSTALL}, under /usr`,
  ],
  [
    /(pg_config|pkg-config|mysql_config|cmake)(?: executable|:)? (?:command )?not found/i,
    `$1 is missing. ${INSTALL}`,
  ],
  [
    /No space left on device|MemoryError|out of memory|virtual memory exhausted/,
    `it needs more memory or space. Raise ${buildMemoryBytes.name}`,
  ],
  [
    /Resource temporarily unavailable|can't start new thread/,
    `it needs more processes. Raise ${workerProcesses.name}`,
  ],
  [
    /^sh: (?:\d+: )?([\w.-]{1,100}): (?:command )?not found/m,
    'it runs $1, which neither its dependencies nor the machine have',
  ],
  [
    /ModuleNotFoundError: No module named '([\w.]{1,200})'/,
    'it imports $1, which is not among its build requirements or no longer part of Python. Try a later version of the package',
  ],
];

export function likelyCause(log: string): string | undefined {
  for (const [symptom, cause] of CAUSES) {
    const match = symptom.exec(log);
    if (match) return cause.replace('$1', () => match[1] ?? '');
  }
  return undefined;
}

/** `action` is such as "Building donfig 0.7.0". */
export function explainBuildFailure(action: string, { message, log }: BuildError): LoadError {
  const cause = likelyCause(log);
  const tail = log.trim().split('\n').slice(-LOG_LINES).join('\n');
  return new LoadError(
    `${action} failed: it ${message}.${cause ? ` Likely cause: ${cause}.` : ''}` +
      (tail && `\nIts output ends:\n${tail}`),
  );
}
