import { existsSync, readdirSync } from 'node:fs';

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
  try {
    const matcher = segmentRegExp(segment);
    return readdirSync(`${directory}/`).filter((name) => matcher.test(name));
  } catch {
    return [];
  }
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
  try {
    return new RegExp(`^${segment.startsWith('.') ? '' : '(?!\\.)'}${source}$`, 's');
  } catch {
    return /(?!)/; // A backward range, such as [z-a], matches nothing.
  }
}
