import type { VNode } from 'preact';
import type { HostOverview } from '../../../hostops/hosts.dto';
import type { FailureCause } from '../../../hostops/ssh/ssh-failure';
import { withoutToolAdvice } from '../lib/built-in-tools';
import { href } from '../router';
import { Reason } from '../ui/health';

type Check = NonNullable<HostOverview['check']>;

const CAUSES: Record<FailureCause, readonly [what: string, advice: string]> = {
  refused: ['The connection was refused.', 'Check the port, and that sshd is running.'],
  unknown_name: ['Its name was not found in DNS.', 'Check the spelling of the address.'],
  timeout: [
    'It did not answer in time.',
    'Check that it is on, and that no firewall is in the way.',
  ],
  unreachable: ['There is no route to it.', 'Check the address, and the server’s network or VPN.'],
  unknown_key: ['Its host key is not known yet.', 'Press Trust to see its fingerprint.'],
  changed_key: [
    'Its host key has changed.',
    'Someone may be intercepting the connection. If you expected a new key, press Trust to compare the two.',
  ],
  login_refused: ['The login was refused.', 'Check the user and the private key.'],
  no_forwarding: ['The jump host forbids forwarding.', 'Allow it there, with AllowTcpForwarding.'],
  no_algorithm: [
    'The two sides share no algorithm.',
    'Allow one that it offers in the host’s options.',
  ],
  jump_cannot_reach: [
    'The jump host cannot reach it.',
    'Check its address and port as the jump host sees them.',
  ],
  proxy: ['Its jump host or proxy failed.', 'Test the login to the jump host.'],
  closed: ['It closed the connection.', 'Check that the port is sshd’s, and read sshd’s log.'],
};

/** The useful part of the server's message: what ssh said, or else the address or limit that it names. */
function evidenceIn(detail: string): string {
  return /ssh said: .*/.exec(detail)?.[0] ?? withoutToolAdvice(detail);
}

/** What a host's latest check found, and what to do about a failure. */
export function CheckReason({ alias, check }: { alias: string; check: Check }): VNode {
  const { status, cause, detail, deep, at_jump } = check;
  if (status === 'available') {
    const found = deep ? `Logged in to ${alias}.` : 'Its port answers. This check tried no login.';
    return <span class="hint wraps">{detail || found}</span>;
  }
  if (!cause) return <Reason>{withoutToolAdvice(detail)}</Reason>;
  const [what, advice] = CAUSES[cause];
  return (
    <>
      <Reason>
        {at_jump
          ? `The fault is at its jump host. ${what} Test the login to that one.`
          : `${what} ${advice}`}
        {cause === 'login_refused' && !at_jump && (
          <>
            {' '}
            Or <a href={href('catalogue', 'copy_id')}>install a key on it</a>.
          </>
        )}
      </Reason>
      <span class="hint wraps">{evidenceIn(detail)}</span>
    </>
  );
}
