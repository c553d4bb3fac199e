import type { HostLookup } from '../../catalogue/catalogue-entry';
import { matchesWildcard } from '../../common/wildcard';
import type { Call } from '../call';

const HOST_ARGUMENT = /^(.*_)?host(name)?s?$/i;
/** A longer text is no alias, and its patterns would be slow to match. */
const MAX_HOST_LENGTH = 300;

/**
 * The hosts that a call is for, with globs expanded as its tool will expand them. Throws `ToolFailure`
 * where the tool would. An upload declares no host argument, so its arguments are judged by their names,
 * and a runbook's also by their values. A host that this misses is still caught at the inner call.
 */
export function hostsOf(call: Call, lookup: HostLookup | undefined): string[] {
  const { origin, hostArgument } = call.target?.entry ?? {};
  if (!origin) {
    const { hosts } = call;
    return hostArgument?.globs && lookup && hosts.length > 0
      ? lookup.select(hosts, call.context.mayUseHost)
      : hosts;
  }
  const aliases = (origin.grants && lookup?.aliases()) || [];
  const hosts = Object.entries(call.args).flatMap(([name, value]) => {
    const texts = [value]
      .flat()
      .filter((each): each is string => typeof each === 'string' && each.length <= MAX_HOST_LENGTH);
    if (!HOST_ARGUMENT.test(name)) return texts.filter((text) => aliases.includes(text));
    return texts.flatMap((text) => {
      const matched = aliases.filter((alias) => matchesWildcard(text, alias));
      return matched.length > 0 ? matched : [text];
    });
  });
  return [...new Set(hosts)];
}
