import { LoadError } from '../sandbox.errors';
import { formatGitUrl, type GitSource, isCommit, parseGitUrl } from './git-source';
import { redact } from './redact';

export const RUNNER_REQUIREMENT = 'pydantic>=2.8,<3';

const MAX_LENGTH = 1000;
const BAD_MARKER = `has a bad marker after ";". Write one such as: python_version < '3.12'`;
const NAME = '[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?';
const WHOLE_NAME = new RegExp(`^${NAME}$`);
const PARTS = new RegExp(`^(${NAME}) ?(?:\\[([^\\]]*)\\])? ?(?:\\((.*)\\)|(.*))$`);
const SPECIFIER = /^(===|==|~=|!=|<=|>=|<|>) ?(v?\d[a-z0-9.*+!_-]*)$/;
const PIN = new RegExp(`^${NAME}==\\d[a-z0-9.+!]*$`);
/** A valid name by the grammar, which installers nonetheless take for a file. */
const ARCHIVE = /\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.(gz|bz2|xz|zst|lz|lzma))$/;
const GIT = /^(?:([^@:]*)@ ?)?(git\+https?:\/\/[^ ;]*) ?(?:;(.*))?$/i;

export interface GitRequirement {
  /** Absent where the line is a bare URL. */
  readonly name?: string;
  /** Such as `[a,b]`, or empty. */
  readonly extras: string;
  readonly source: GitSource;
  readonly marker?: string;
}

/**
 * Checks a PEP 508 line and rebuilds it from its parts, so that equal requirements are equal text
 * and an installer sees nothing that was not understood here.
 */
export function normaliseRequirement(line: string): string {
  const refuse = refusing(line);
  if (line.length > MAX_LENGTH) refuse(`is longer than ${MAX_LENGTH} characters`);
  const text = line.trim().replace(/[ \t]+/g, ' ');
  if (text.startsWith('-')) refuse('is an installer option. Give only packages, one to a line');
  if (/[^ -~]/.test(text)) refuse('has a character that is not printable ASCII');
  const git = parseGitRequirement(text);
  if (git) return formatGitRequirement(git);

  const [head = '', ...tail] = text.split(';');
  const [, name = '', extras, enclosed, bare] = PARTS.exec(head.trim().toLowerCase()) ?? [];
  if (/^[.~]|[@/\\:]/.test(head) || ARCHIVE.test(name)) {
    refuse(
      'is a URL, a path or a repository that the Box does not fetch. Name a package on the index, ' +
        'such as "httpx>=0.27", or write "name @ git+https://host/repo.git"',
    );
  }

  const extraNames = items(extras);
  const specifiers = items(enclosed ?? bare);
  const valid =
    name !== '' &&
    extraNames.every((extra) => WHOLE_NAME.test(extra)) &&
    specifiers.every((specifier) => SPECIFIER.test(specifier));
  if (!valid) refuse('is not valid PEP 508. Write one package to a line, such as "httpx>=0.27"');

  const marker = tail.length > 0 ? (normaliseMarker(tail.join(';')) ?? refuse(BAD_MARKER)) : '';

  return [
    normaliseName(name),
    extraNames.length > 0 ? `[${sortedSet(extraNames.map(normaliseName)).join(',')}]` : '',
    sortedSet(specifiers.map((specifier) => specifier.replace(' ', ''))).join(','),
    marker ? ` ; ${marker}` : '',
  ].join('');
}

/** Returns nothing for a line that is not a `git+https` or `git+http` one. */
export function parseGitRequirement(line: string): GitRequirement | undefined {
  const [, before, url, after] = GIT.exec(line.trim().replace(/[ \t]+/g, ' ')) ?? [];
  if (url === undefined) return undefined;
  const refuse = refusing(line);
  const { egg, ...source } = parseGitUrl(url, refuse);
  const marker = after === undefined ? undefined : (normaliseMarker(after) ?? refuse(BAD_MARKER));
  const named = before ?? egg;
  if (named === undefined) return { extras: '', source, marker };
  const [, name, extras = ''] = /^([\w-]+)(\[.*\])?$/.exec(normaliseRequirement(named)) ?? [];
  if (name === undefined) refuse('may have only a name and extras before "@"');
  return { name, extras, source, marker };
}

export function formatGitRequirement({ name, extras, source, marker }: GitRequirement): string {
  const url = formatGitUrl(source) + (marker ? ` ; ${marker}` : '');
  return name === undefined ? url : `${name}${extras} @ ${url}`;
}

/** The same list for the same requirements, whatever their order, case and spacing. */
export function normaliseRequirements(lines: readonly string[]): string[] {
  return sortedSet(lines.map(normaliseRequirement));
}

export function isPin(line: string): boolean {
  return PIN.test(line);
}

/** Pins come back from a store that people edit, so they are checked like any other line. */
export function normalisePins(lines: readonly string[]): string[] {
  const pins = normaliseRequirements(lines);
  const loose = pins.find((pin) => !isPin(pin) && !isCommit(parseGitRequirement(pin)?.source.ref));
  if (loose === undefined) return pins;
  throw new LoadError(`The recorded version "${loose}" is not exact. Add the upload again.`);
}

export function normaliseName(name: string): string {
  return name.replace(/[._-]+/g, '-');
}

function items(list = ''): string[] {
  const text = list.trim().replace(/(?<=.),$/, '');
  return text === '' ? [] : text.split(',').map((item) => item.trim());
}

function sortedSet(values: readonly string[]): string[] {
  return [...new Set(values)].sort();
}

function refusing(line: string): (reason: string) => never {
  return (reason) => {
    throw new LoadError(`The requirement ${quote(line)} ${reason}.`);
  };
}

/** A refused URL may hold a password, and the message may be logged. */
function quote(line: string): string {
  const shown = redact(line.slice(0, MAX_LENGTH));
  return JSON.stringify(shown.length > 200 ? `${shown.slice(0, 200)}…` : shown);
}

const VARIABLE =
  'python_version|python_full_version|os_name|sys_platform|platform_release|platform_system|' +
  'platform_version|platform_machine|platform_python_implementation|implementation_name|' +
  'implementation_version|extra';
// Narrower than PEP 508: a requirements file gives "#", "$" and " --" meanings of their own.
const TEXT = '(?:[\\w.,*+!]|-(?!-)| )*';
const OPERAND = `(?:${VARIABLE})\\b|"${TEXT}"|'${TEXT}'`;
const OPERATOR = '===|==|~=|!=|<=|>=|<|>|in\\b|not in\\b';
const TOKEN = new RegExp(
  ` ?(?:(${OPERAND}) ?(${OPERATOR}) ?(${OPERAND})|(and\\b|or\\b|[()]))`,
  'gy',
);

/** The canonical text of a single-spaced environment marker, or undefined where it is not one. */
function normaliseMarker(marker: string): string | undefined {
  const text = marker.trim();
  const matches = [...text.matchAll(TOKEN)];
  if (matches.map(([whole]) => whole).join('') !== text) return undefined;

  const tokens = matches.map(
    ([, left, operator, right, word]) =>
      word ?? `${left} ${operator} ${right}`.replaceAll('"', "'"),
  );
  return isExpression(tokens) ? tokens.join(' ') : undefined;
}

/** Comparisons alternate with `and` and `or`, inside balanced brackets. */
function isExpression(tokens: readonly string[]): boolean {
  let depth = 0;
  let complete = false;
  for (const token of tokens) {
    const continues = token === ')' || token === 'and' || token === 'or';
    if (continues !== complete) return false;
    if (token === '(') depth++;
    else if (token === ')') depth--;
    else complete = !complete;
    if (depth < 0) return false;
  }
  return complete && depth === 0;
}
