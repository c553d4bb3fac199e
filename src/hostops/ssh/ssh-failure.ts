const CHECK_ADDRESS =
  'get_host shows the address, add_host corrects it, and check_hosts tests it again.';

/** What LogVerbose puts before a message. */
const SOURCE_LOCATION = /^\S+\.c:\w+\(\):\d+(?: \([^)]*\))?: /gm;

/** ssh has no address for a peer that it reaches through a proxy. */
const PROXY_CLOSED = /UNKNOWN port 65535/;
const PROXY_GONE = /closed by UNKNOWN port 65535|kex_exchange_identification: Connection closed/;
const CLOSED = /Connection (closed|reset)|closed by remote host|Broken pipe/i;

/** The first that matches wins. */
const CAUSES: readonly (readonly [RegExp, string, string])[] = [
  [
    /IDENTIFICATION HAS CHANGED|host key for .* has changed|REVOKED HOST KEY/i,
    'the host key has changed',
    'Someone may be intercepting the connection. If the change is expected, trust_host shows the new fingerprint and can replace the key.',
  ],
  [
    /Host key verification failed|host key is known/i,
    'the host key is not known',
    'trust_host shows its fingerprint and records it.',
  ],
  [
    /Permission denied \(|Too many authentication failures|No more authentication methods/i,
    'authentication failed',
    'Login is by key only: copy_id installs a key, and add_host sets the user and identity_file.',
  ],
  [
    /administratively prohibited/i,
    'the jump host forbids forwarding',
    'Allow it there (AllowTcpForwarding, PermitOpen), or give another route with add_host.',
  ],
  [
    /Unable to negotiate/,
    'the two sides share no algorithm',
    'Allow one that the server offers in the SSH config, then test with check_hosts and deep.',
  ],
  [/open failed|forwarding (request )?failed/i, 'the jump host cannot reach it', CHECK_ADDRESS],
  [/Could not resolve hostname/i, 'DNS does not know the host name', CHECK_ADDRESS],
  [/Connection refused/i, 'the connection was refused', CHECK_ADDRESS],
  [
    /No route to host|Network is unreachable|Host is down/i,
    'the host is unreachable',
    CHECK_ADDRESS,
  ],
  [/timed out|not responding/i, 'the connection timed out', CHECK_ADDRESS],
  [
    PROXY_CLOSED,
    'the route through its jump host or proxy failed',
    'check_hosts with deep tells which hop fails, and why.',
  ],
  [CLOSED, 'the connection was closed', 'check_hosts with deep tests the login.'],
];

/** `closed` may pass, as when sshd is busy. A `permanent` failure would only come again. */
export function failureKind(stderr: string): 'closed' | 'permanent' | 'unknown' {
  const [pattern] = CAUSES.find(([candidate]) => candidate.test(stderr)) ?? [];
  if (!pattern) return 'unknown';
  return pattern === PROXY_CLOSED || pattern === CLOSED ? 'closed' : 'permanent';
}

/** Why ssh itself failed, and the tool that fixes it. */
export function explainSshFailure(alias: string, stderr: string): string {
  const messages = stderr.replace(SOURCE_LOCATION, '');
  const lines = messages.split(/[\r\n]+/).filter((line) => line.trim());
  const failed = `ssh to ${JSON.stringify(alias)} failed`;
  for (const [pattern, cause, remedy] of CAUSES) {
    const line = lines.findLast((candidate) => pattern.test(candidate));
    if (!line) continue;
    // A hop that fails says why, and then the outer ssh finds its proxy gone.
    const onTheWay = !/jump host|closed/.test(cause) && PROXY_GONE.test(stderr);
    const where = onTheWay ? ' at a jump host, which is the one to mend' : '';
    return `${failed}${where}: ${cause}. ${remedy} ssh said: ${line.trim()}`;
  }
  const said = lines.length > 0 ? ` ssh said: ${lines.slice(-3).join(' ')}` : '';
  return `${failed}. check_hosts with deep tests the login.${said}`;
}
