import { isNamedBy } from '../../common/wildcard';
import type { ApprovalRule } from '../../storage/records/approval-rules.repository';

export function coversCaller(
  { roles, exempt_roles = [] }: ApprovalRule,
  held: readonly string[] = [],
): boolean {
  const holdsAny = (names: readonly string[]): boolean => names.some((name) => held.includes(name));
  return (roles === undefined || holdsAny(roles)) && !holdsAny(exempt_roles);
}

/** `tools` are the call's own and those of the runbooks that it is in, so a runbook is held when it reaches a host. */
export function coversTools(rule: ApprovalRule, tools: readonly string[]): boolean {
  return tools.some((tool) => isNamedBy(rule.tools, tool));
}

/** The tools that edit hosts also take `user@host:port`. */
export function coversHosts({ hosts: patterns }: ApprovalRule, hosts: readonly string[]): boolean {
  const bare = (host: string): string => host.replace(/^.*@|:\d+$/g, '');
  return (
    !patterns || hosts.some((host) => isNamedBy(patterns, host) || isNamedBy(patterns, bare(host)))
  );
}
