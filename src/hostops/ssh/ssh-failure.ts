import { z } from 'zod';

export const failureCauseSchema = z.enum([
  'changed_key',
  'unknown_key',
  'login_refused',
  'no_forwarding',
  'no_algorithm',
  'jump_cannot_reach',
  'unknown_name',
  'refused',
  'unreachable',
  'timeout',
  'proxy',
  'closed',
]);
export type FailureCause = z.output<typeof failureCauseSchema>;

const CHECK_ADDRESS =
  'get_host shows the address, add_host corrects it, and check_hosts tests it again.';

/** What LogVerbose puts before a message. */
const SOURCE_LOCATION = /^\S+\.c:\w+\(\):\d+(?: \([^)]*\))?: /gm;

/** ssh has no address for a peer that it reaches through a proxy. */
const PROXY_CLOSED = /UNKNOWN port 65535/;
const PROXY_GONE = /closed by UNKNOWN port 65535|kex_exchange_identification: Connection closed/;
const CLOSED = /Connection (closed|reset)|closed by remote host|Broken pipe/i;

/** The first that matches wins. */
const CAUSES: readonly (readonly [RegExp, FailureCause, string, string])[] = [
  [
    /IDENTIFICATION HAS CHANGED|host key for .* has changed|REVOKED HOST KEY/i,
    'changed_key',
    'the host key has changed',
    'Someone may be intercepting the connection. If the change is expected, trust_host shows the new fingerprint and can replace the key.',
  ],
  [
    /Host key verification failed|host key is known/i,
    'unknown_key',
    'the host key is not known',
    'trust_host shows its fingerprint and records it.',
  ],
  [
    /Permission denied \(|Too many authentication failures|No more authentication methods/i,
    'login_refused',
    'authentication failed',
    'Login is by key only: copy_id installs a key, and add_host sets the user and identity_file.',
  ],
  [
    /administratively prohibited/i,
    'no_forwarding',
    'the jump host forbids forwarding',
    'Allow it there (AllowTcpForwarding, PermitOpen), or give another route with add_host.',
  ],
  [
    /Unable to negotiate/,
    'no_algorithm',
    'the two sides share no algorithm',
    'Allow one that the server offers in the SSH config, then test with check_hosts and deep.',
  ],
  [
    /open failed|forwarding (request )?failed/i,
    'jump_cannot_reach',
    'the jump host cannot reach it',
    CHECK_ADDRESS,
  ],
  [/Could not resolve hostname/i, 'unknown_name', 'DNS does not know the host name', CHECK_ADDRESS],
  [/Connection refused/i, 'refused', 'the connection was refused', CHECK_ADDRESS],
  [
    /No route to host|Network is unreachable|Host is down/i,
    'unreachable',
    'the host is unreachable',
    CHECK_ADDRESS,
  ],
  [/timed out|not responding/i, 'timeout', 'the connection timed out', CHECK_ADDRESS],
  [
    PROXY_CLOSED,
    'proxy',
    'the route through its jump host or proxy failed',
    'check_hosts with deep tells which hop fails, and why.',
  ],
  [CLOSED, 'closed', 'the connection was closed', 'check_hosts with deep tests the login.'],
];

/** `closed` may be temporary, as when sshd is busy. A `permanent` failure would recur. */
export function failureKind(stderr: string): 'closed' | 'permanent' | 'unknown' {
  const [pattern] = CAUSES.find(([candidate]) => candidate.test(stderr)) ?? [];
  if (!pattern) return 'unknown';
  return pattern === PROXY_CLOSED || pattern === CLOSED ? 'closed' : 'permanent';
}

/** Why ssh itself failed, and the tool that fixes it. */
export function explainSshFailure(alias: string, stderr: string): string {
  return diagnoseSshFailure(alias, stderr).detail;
}

/** The same, with its cause as data. */
export function diagnoseSshFailure(
  alias: string,
  stderr: string,
): { detail: string; cause?: FailureCause; at_jump?: boolean } {
  const messages = stderr.replace(SOURCE_LOCATION, '');
  const lines = messages.split(/[\r\n]+/).filter((line) => line.trim());
  const failed = `ssh to ${JSON.stringify(alias)} failed`;
  for (const [pattern, cause, words, remedy] of CAUSES) {
    const line = lines.findLast((candidate) => pattern.test(candidate));
    if (!line) continue;
    // A hop that fails says why, and then the outer ssh finds its proxy gone.
    const onTheWay = !/jump host|closed/.test(words) && PROXY_GONE.test(stderr);
    const where = onTheWay ? ' at a jump host, which is the one to fix' : '';
    const detail = `${failed}${where}: ${words}. ${remedy} ssh said: ${line.trim()}`;
    return { detail, cause, at_jump: onTheWay };
  }
  const said = lines.length > 0 ? ` ssh said: ${lines.slice(-3).join(' ')}` : '';
  return { detail: `${failed}. check_hosts with deep tests the login.${said}` };
}
