import { ToolFailure } from '../../common/tool-error';
import { matchesWildcard } from '../../common/wildcard';

/** The aliases that the patterns name, each once. A pattern that starts with `!` leaves some out. */
export function selectHosts(patterns: readonly string[], aliases: readonly string[]): string[] {
  const [chosen, excluded] = [new Set<string>(), new Set<string>()];
  for (const pattern of patterns) {
    const found = aliases.filter((alias) => matchesWildcard(pattern.replace(/^!/, ''), alias));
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
