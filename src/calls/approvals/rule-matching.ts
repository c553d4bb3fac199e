import { isNamedBy } from '../../common/wildcard';
import type { ApprovalRule } from '../../storage/records/approval-rules.repository';

export function coversCaller(
  { roles, exempt_roles = [] }: ApprovalRule,
  held: readonly string[] = [],
): boolean {
  const holdsAny = (names: readonly string[]): boolean => names.some((name) => held.includes(name));
  return (roles === undefined || holdsAny(roles)) && !holdsAny(exempt_roles);
}

/**
 * `tools` lists the call's tool and its enclosing runbooks, so a rule on a runbook covers its inner
 * calls.
 */
export function coversTools(rule: ApprovalRule, tools: readonly string[]): boolean {
  return tools.some((tool) => isNamedBy(rule.tools, tool));
}

/**
 * A host may be in any letter case, or written as `user@host:port` or a URL. The rule applies if
 * either the text or its host name matches.
 */
export function coversHosts({ hosts: patterns }: ApprovalRule, hosts: readonly string[]): boolean {
  if (!patterns) return true;
  const lowered = patterns.map((pattern) => pattern.toLowerCase());
  return hosts.some((host) => isNamedBy(patterns, host) || isNamedBy(lowered, bareName(host)));
}

function bareName(host: string): string {
  const [authority = ''] = host.replace(/^[\w+]+:\/\//, '').split('/');
  return authority.replace(/^.*@|\.?(:\d+)?$/g, '').toLowerCase();
}
