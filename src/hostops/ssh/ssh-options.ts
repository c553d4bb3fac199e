import type { Host, ResolvedHost } from './host';

/** Options that would keep a command from running. Older versions of ssh do not know them. */
const NEWER_OVERRIDES = { sessiontype: 'default', stdinnull: 'no', forkafterauthentication: 'no' };

/** LogLevel=ERROR keeps banners out of a command's stderr, but also these reasons for giving up. */
const FATAL_NOTICES = 'LogVerbose=*:sshpkt_vfatal():*,*:server_alive_check():*';

export const NO_MASTER = asArguments(['ControlMaster=no', 'ControlPath=none']);

/** Makes ssh log a line that matches `LOGGED_IN`. */
export const REPORT_LOGIN = asArguments(['LogLevel=VERBOSE']);
export const LOGGED_IN = /Authenticated to /;
/** What ssh logs at the orderly end of a session. */
export const SESSION_ENDED = /^Transferred: /m;

export function asArguments(options: readonly string[]): string[] {
  return options.flatMap((option) => ['-o', option]);
}

/** Options for an unattended login: no prompt, no endless wait, no forwarding. */
export function loginArguments({ options }: ResolvedHost, loginSeconds: number): string[] {
  const unset = (keyword: string): boolean => !(Number(options.get(keyword)) > 0);
  return asArguments([
    'BatchMode=yes',
    'PreferredAuthentications=publickey',
    'RemoteCommand=none',
    'ClearAllForwardings=yes',
    'EscapeChar=none',
    'LogLevel=ERROR',
    ...(options.has('logverbose') ? [FATAL_NOTICES] : []),
    ...(unset('connecttimeout') ? [`ConnectTimeout=${Math.ceil(loginSeconds)}`] : []),
    ...(unset('serveraliveinterval') ? ['ServerAliveInterval=15'] : []),
    ...Object.entries(NEWER_OVERRIDES)
      .filter(([keyword, value]) => (options.get(keyword) ?? value) !== value)
      .map(([keyword, value]) => `${keyword}=${value}`),
  ]);
}

export function forwardArguments({ hostname, port }: Host): string[] {
  return ['-W', `[${hostname}]:${port}`];
}
