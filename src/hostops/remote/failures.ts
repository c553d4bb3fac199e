import { ToolFailure } from '../../common/tool-error';
import type { ShellKind } from './shell-probe.service';

/** The command has not reached the host, for a reason that may pass. */
export class NotStartedError extends ToolFailure {}

export const connectionLost = (host: string): string =>
  `The connection to ${host} was lost, or its shell was killed, while the command ran. ` +
  'Its outcome is unknown. check_hosts tells whether the host is up.';

export function bareNotice(host: string, kind: ShellKind): string {
  const cause =
    kind === 'drainsInput'
      ? `A start-up file on ${host} reads all input`
      : `The login on ${host} is restricted, or has no POSIX shell`;
  return (
    `${cause}, so commands are sent as they are. Unavailable there: cwd, the sudo password, ` +
    'read_file, write_file, detached jobs, and a confirmed end after a time-out or kill.'
  );
}

export interface FailureContext {
  readonly host: string;
  readonly cwd: string;
  readonly secretFile: string;
  readonly hasSecret: boolean;
}

const needsTerminal = (host: string): string =>
  `sudo on ${host} needs a terminal. Call again with tty=true, or add the alias to HOSTOPS_MCP_PTY_HOSTS.`;

export const needsSecret = ({ host, secretFile }: FailureContext): string =>
  `sudo on ${host} wants a password. Put it in ${secretFile}, with mode 600; ` +
  'where it is there already, call with sudo=true.';

/** Why the wrapper would not start the command, from its report. */
export function explainRefusal(report: string, { host, cwd, secretFile }: FailureContext): string {
  const [kind = '', ...words] = report.split(' ');
  const reasons: Record<string, string> = {
    cwd: `Cannot enter the directory ${JSON.stringify(cwd)} on ${host} (${words.join(' ')}).`,
    password: `sudo on ${host} refused the password in ${secretFile}, after one attempt. Correct that file.`,
    tty: needsTerminal(host),
  };
  return `${reasons[kind] ?? `Cannot start on ${host}: ${words.join(' ')}.`} Nothing was run.`;
}

const SUDO_RS_LACKS_PASSWORD =
  /^sudo(-rs)?: (A terminal is required to authenticate|Maximum \d+ incorrect auth|PAM error: Authentication token)/m;

/** Where a failed command's last output shows that sudo or doas lacked something: what it lacked. */
export function explainSudoFailure(output: string, about: FailureContext): string | undefined {
  if (/^sudo: .*must have a tty/m.test(output)) return needsTerminal(about.host);
  if (/^sudo: (a terminal is required|no tty present)/m.test(output)) return needsSecret(about);
  if (SUDO_RS_LACKS_PASSWORD.test(output)) {
    if (!about.hasSecret) return needsSecret(about);
    return `sudo-rs on ${about.host} gets the password only where it is found through PATH. Call again with tty=true.`;
  }
  if (!/^doas: (Authentication (required|failed)|a tty is required)/m.test(output))
    return undefined;
  return `doas on ${about.host} wants a password, which the Box cannot give it. Use a nopass rule, or sudo.`;
}
