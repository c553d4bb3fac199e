import { ToolFailure } from '../../common/tool-error';

/** `*` and `?` as in a `Host` line. It backs up only to the last star, so no pattern is slow. */
function matches(pattern: string, alias: string): boolean {
  let [at, star, resumeAt] = [0, -1, 0];
  for (let index = 0; index < alias.length;) {
    if (pattern[at] === '*') [star, resumeAt] = [at++, index];
    else if (pattern[at] === '?' || pattern[at] === alias[index]) [at, index] = [at + 1, index + 1];
    else if (star >= 0) [at, index] = [star + 1, ++resumeAt];
    else return false;
  }
  return /^\**$/.test(pattern.slice(at));
}

/** The aliases that the patterns name, each once. A pattern that starts with `!` leaves some out. */
export function selectHosts(patterns: readonly string[], aliases: readonly string[]): string[] {
  const [chosen, excluded] = [new Set<string>(), new Set<string>()];
  for (const pattern of patterns) {
    const found = aliases.filter((alias) => matches(pattern.replace(/^!/, ''), alias));
    // Also for an exclusion: a misspelt one would run the command just where it must not run.
    if (found.length === 0) {
      const unknown = `No alias matches ${JSON.stringify(pattern)}`;
      throw new ToolFailure(`${unknown}, so nothing was run. list_hosts shows the aliases.`);
    }
    for (const alias of found) (pattern.startsWith('!') ? excluded : chosen).add(alias);
  }
  const hosts = [...chosen].filter((alias) => !excluded.has(alias));
  if (hosts.length === 0) throw new ToolFailure('The patterns leave no host to run on.');
  return hosts;
}
