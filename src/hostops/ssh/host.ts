import { z } from 'zod';

export const hostSchema = z.object({
  alias: z.string(),
  hostname: z.string(),
  user: z.string(),
  port: z.number().int(),
  proxyjump: z.string().describe('Empty without a ProxyJump'),
});

export type Host = z.infer<typeof hostSchema>;

export interface ResolvedHost extends Host {
  /** All that `ssh -G` prints, by lower-case keyword. Repeated values are joined by newlines. */
  readonly options: ReadonlyMap<string, string>;
}

export interface HostKey {
  readonly type: string;
  readonly base64: string;
}

/** What `ssh` is told to connect to: an alias or a host name, with a hop's own user and port. */
export interface Destination {
  readonly name: string;
  readonly user?: string;
  readonly port?: number;
}

/** The hops on the way to a host, nearest first, and last the host itself. */
export type Route = readonly { readonly destination: Destination; readonly host: ResolvedHost }[];

export function parseResolvedHost(alias: string, output: string): ResolvedHost {
  const options = new Map<string, string>();
  for (const [, keyword = '', value = ''] of output.matchAll(/^(\S+) (.*)$/gm)) {
    const earlier = options.get(keyword.toLowerCase());
    options.set(keyword.toLowerCase(), earlier === undefined ? value : `${earlier}\n${value}`);
  }
  for (const proxy of ['proxyjump', 'proxycommand']) {
    if (options.get(proxy) === 'none') options.delete(proxy);
  }
  return {
    alias,
    hostname: options.get('hostname') ?? alias,
    user: options.get('user') ?? '',
    port: Number(options.get('port') ?? 22),
    proxyjump: options.get('proxyjump') ?? '',
    options,
  };
}

/** The fields that a tool reports. */
export function publicHost({ alias, hostname, user, port, proxyjump }: Host): Host {
  return { alias, hostname, user, port, proxyjump };
}

/** Fills in the `%` tokens that `ssh -G` leaves in a value. `more` has those that only it takes. */
export function expandTokens(value: string, host: Host, more: Record<string, string> = {}): string {
  const tokens: Record<string, string> = {
    '%%': '%',
    '%h': host.hostname,
    '%n': host.alias,
    '%p': String(host.port),
    '%r': host.user,
    ...more,
  };
  return value.replace(/%./g, (token) => tokens[token] ?? token);
}

/** The hops of a host's ProxyJump, nearest first. */
export function jumpsOf(host: Host): Destination[] {
  const hops = expandTokens(host.proxyjump, host).split(',');
  return hops.filter(Boolean).map((hop) => {
    const [, user, bracketed, plain, port] =
      /^(?:ssh:\/\/)?(?:(.*)@)?(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(hop) ?? [];
    return { name: bracketed ?? plain ?? hop, user, port: port ? Number(port) : undefined };
  });
}

export function destinationArguments({ name, user, port }: Destination): string[] {
  return [...(user ? ['-l', user] : []), ...(port ? ['-p', String(port)] : []), '--', name];
}

export function endpointOf({ hostname, port }: Host): string {
  return hostname.includes(':') ? `[${hostname}]:${port}` : `${hostname}:${port}`;
}
