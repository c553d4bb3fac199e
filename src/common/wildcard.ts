/** `*` and `?` as in an SSH `Host` line. It backs up only to the last star, so no pattern is slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let [at, star, resumeAt] = [0, -1, 0];
  for (let index = 0; index < text.length;) {
    if (pattern[at] === '*') [star, resumeAt] = [at++, index];
    else if (pattern[at] === '?' || pattern[at] === text[index]) [at, index] = [at + 1, index + 1];
    else if (star >= 0) [at, index] = [star + 1, ++resumeAt];
    else return false;
  }
  return /^\**$/.test(pattern.slice(at));
}

/** Whether one of the patterns matches, and none of those that start with `!`. */
export function isNamedBy(patterns: readonly string[], text: string): boolean {
  let named = false;
  for (const pattern of patterns) {
    if (!pattern.startsWith('!')) named ||= matchesWildcard(pattern, text);
    else if (matchesWildcard(pattern.slice(1), text)) return false;
  }
  return named;
}
