/** `*` and `?` as in an SSH `Host` line. It backs up only to the last star, so no pattern is slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let at = 0;
  let star = -1;
  let resumeAt = 0;
  for (let index = 0; index < text.length;) {
    if (pattern[at] === '*') {
      star = at++;
      resumeAt = index;
    } else if (pattern[at] === '?' || pattern[at] === text[index]) {
      at++;
      index++;
    } else if (star >= 0) {
      at = star + 1;
      index = ++resumeAt;
    } else return false;
  }
  while (pattern[at] === '*') at++;
  return at === pattern.length;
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
