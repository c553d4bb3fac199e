import { isIP, isIPv6 } from 'node:net';
import { isPublicAddress } from '../../../common/public-address';
import { type NetworkRule, parseNetworkRule } from '../../egress/network-rule';
import type { Policy } from '../../program';

// E2B's firewall (e2b-dev/infra, packages/orchestrator/pkg/tcpfirewall) has no ports in its rules. It
// opens a listed address on every port, and finds a listed name in the Host header on port 80 and in
// the TLS handshake on port 443. Private addresses are always closed.

const ALL_TRAFFIC = '0.0.0.0/0';
const NAME_PORTS = [80, 443];

/** What `Sandbox.updateNetwork` takes. An allowed entry wins over a denied one. */
export interface EgressRules {
  readonly allowOut: string[];
  readonly denyOut: string[];
}

/** Absent where the policy allows the whole internet. Throws where `networkRefusal` refuses it. */
export function egressRules(policy: Policy): EgressRules | undefined {
  const { network = 'public' } = policy;
  if (network === 'public') return undefined;
  const refusal = networkRefusal(policy);
  if (refusal) throw new Error(refusal);
  const rules = network === 'none' ? [] : network.map(parseNetworkRule);
  if (rules.some(({ host, port }) => host === '*' && port === undefined)) return undefined;
  return { allowOut: [...new Set(rules.map(({ host }) => host))], denyOut: [ALL_TRAFFIC] };
}

/** Names the first entry of the list that E2B would widen, or could not reach at all. */
export function networkRefusal({ network = 'public' }: Policy): string | undefined {
  if (typeof network === 'string') return undefined;
  const rules = network.map(parseNetworkRule);
  for (const [index, rule] of rules.entries()) {
    const problem = problemOf(rule, rules);
    if (!problem) continue;
    return (
      `The e2b-cloud sandbox cannot honour ${JSON.stringify(network[index])} in "network": ${problem}. ` +
      'Change that entry, or run the server on Linux with SANDBOX_MODE=bwrap.'
    );
  }
  return undefined;
}

function problemOf({ host, port }: NetworkRule, all: readonly NetworkRule[]): string | undefined {
  if (host === 'localhost' || (isIP(host) && !isPublicAddress(host))) {
    return 'E2B reaches no private address';
  }
  if (isIPv6(host)) return "E2B's rules take only IPv4 addresses";
  if (port === undefined) return undefined;
  const ports = all.filter((other) => other.host === host).map((other) => other.port);
  if (isIP(host)) {
    if (ports.includes(undefined)) return undefined;
    return `E2B opens an address on every port, so list ${host} without one`;
  }
  if (!NAME_PORTS.includes(port)) {
    return "E2B reaches a name only on ports 80 and 443, so for another port list the host's IPv4 address";
  }
  if (ports.includes(undefined) || NAME_PORTS.every((each) => ports.includes(each)))
    return undefined;
  return `E2B opens a name on both port 80 and port 443, so list both ${host}:80 and ${host}:443`;
}
