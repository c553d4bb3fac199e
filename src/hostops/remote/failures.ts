export interface Circumstances {
  readonly host: string;
  readonly cwd: string;
  readonly secretFile: string;
}

const needsTerminal = (host: string): string =>
  `sudo on ${host} needs a terminal. Call again with tty=true, or add the alias to HOSTOPS_MCP_PTY_HOSTS.`;

export const needsSecret = ({ host, secretFile }: Circumstances): string =>
  `sudo on ${host} wants a password. Put it in ${secretFile}, with mode 600; ` +
  'where it is there already, call with sudo=true.';

/** Why the wrapper would not start the command, from its report. */
export function explainRefusal(report: string, { host, cwd, secretFile }: Circumstances): string {
  const [kind = '', ...words] = report.split(' ');
  const reasons: Record<string, string> = {
    cwd: `Cannot enter the directory ${JSON.stringify(cwd)} on ${host} (${words.join(' ')}).`,
    password: `sudo on ${host} refused the password in ${secretFile}, after one attempt. Correct that file.`,
    tty: needsTerminal(host),
  };
  return `${reasons[kind] ?? `Cannot start on ${host}: ${words.join(' ')}.`} Nothing was run.`;
}

/** Where a failed command's last words show that sudo or doas lacked something: what it lacked. */
export function explainEscalation(output: string, about: Circumstances): string | undefined {
  if (/^sudo: .*must have a tty/m.test(output)) return needsTerminal(about.host);
  if (/^sudo: (a terminal is required|no tty present)/m.test(output)) return needsSecret(about);
  if (!/^doas: (Authentication (required|failed)|a tty is required)/m.test(output))
    return undefined;
  return `doas on ${about.host} wants a password, which the Box cannot give it. Use a nopass rule, or sudo.`;
}
