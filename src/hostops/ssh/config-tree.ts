import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { attempt } from '../../common/attempt';
import { sha256 } from '../../common/sha256';
import { isNamedBy } from '../../common/wildcard';
import { parseConfigLine } from './config-line';

/** The patterns of an enclosing `Host` line, or a `Match`, which only ssh can decide. */
type Condition = readonly string[] | 'match';

/**
 * A config file and all that it includes, as they were at one moment. Reading is synchronous:
 * the files are small, and a trip through the thread pool would cost more than the read.
 */
export class ConfigTree {
  /** In file order. An alias that several files declare has an entry for each. */
  readonly aliases: { alias: string; file: string }[] = [];
  /** Absolute. A conditional one stands in a block that applies to some hosts only. */
  readonly includes: { pattern: string; conditional: boolean }[] = [];
  readonly keywords = new Set<string>();
  /** The patterns of every `IgnoreUnknown`, whatever block it stands in. */
  readonly ignoredUnknown: string[] = [];
  readonly digest: string;
  private readonly texts = new Map<string, string | undefined>();
  private readonly globs = new Map<string, string>();

  constructor(
    root: string,
    private readonly includeBase = '~/.ssh',
  ) {
    this.read(root, [], []);
    this.digest = sha256(JSON.stringify([...this.texts]));
  }

  /** Compares contents, since timestamps miss an edit within one tick of the clock. */
  isCurrent(): boolean {
    return (
      [...this.texts].every(([file, text]) => readText(file) === text) &&
      [...this.globs].every(([pattern, found]) => expandGlob(pattern).join('\0') === found)
    );
  }

  private read(file: string, outer: Condition[], ancestors: string[]): void {
    const text = readText(file);
    this.texts.set(file, text);
    if (text === undefined) return;
    const real = realpathSync(file);
    if (ancestors.includes(real)) return;

    let conditions = outer;
    for (const line of text.split('\n')) {
      const { keyword, values = [] } = parseConfigLine(line) ?? {};
      if (keyword) this.keywords.add(keyword);
      if (keyword === 'ignoreunknown') {
        this.ignoredUnknown.push(...values);
      } else if (keyword === 'host') {
        this.declare(values, file, outer);
        conditions = values.join() === '*' ? outer : [...outer, values];
      } else if (keyword === 'match') {
        conditions = values.join().toLowerCase() === 'all' ? outer : [...outer, 'match'];
      } else if (keyword === 'include') {
        for (const value of values) this.include(value, conditions, [...ancestors, real]);
      }
    }
  }

  private declare(names: string[], file: string, conditions: Condition[]): void {
    for (const alias of new Set(names)) {
      if (!alias || /^[!-]|[*?]/.test(alias)) continue;
      const applies = [...conditions, names].every(
        (condition) => condition === 'match' || isNamedBy(condition, alias),
      );
      if (applies) this.aliases.push({ alias, file });
    }
  }

  private include(value: string, conditions: Condition[], ancestors: string[]): void {
    const anchored = /^[/~]/.test(value) ? value : `${this.includeBase}/${value}`;
    const pattern = anchored.replace(/^~(?=\/|$)/, () => homedir());
    const files = expandGlob(pattern);
    this.includes.push({ pattern, conditional: conditions.length > 0 });
    this.globs.set(pattern, files.join('\0'));
    for (const file of files) this.read(file, conditions, ancestors);
  }
}

function readText(file: string): string | undefined {
  return attempt(() => (statSync(file).isFile() ? readFileSync(file, 'utf8') : undefined));
}

/** The paths that match an absolute pattern, sorted, by the rules of glob(3). */
export function expandGlob(pattern: string): string[] {
  let paths = [''];
  for (const segment of pattern.split('/').filter(Boolean)) {
    paths = paths.flatMap((parent) => namesIn(parent, segment).map((name) => `${parent}/${name}`));
  }
  return paths.filter((path) => existsSync(path)).sort();
}

function namesIn(directory: string, segment: string): string[] {
  if (!/[*?[\\]/.test(segment)) return [segment];
  // An unreadable directory, or a backward range such as [z-a], matches nothing.
  const matcher = attempt(() => segmentRegExp(segment));
  return attempt(() => readdirSync(`${directory}/`).filter((name) => matcher?.test(name))) ?? [];
}

function segmentRegExp(segment: string): RegExp {
  const escape = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const source = segment.replace(
    /\[(!?)(.[^\]]*)\]|\\?(.)/gs,
    (token, negated: string, set: string | undefined, char: string) => {
      if (set !== undefined) return `[${negated && '^'}${escape(set)}]`;
      if (token === '*') return '.*';
      return token === '?' ? '.' : escape(char);
    },
  );
  return new RegExp(`^${segment.startsWith('.') ? '' : '(?!\\.)'}${source}$`, 's');
}
