import { type Span, traced } from '../../observability/tracing/span';
import type { Route } from './host';

/** Runs an SSH session in a span that names its host, and never its command. */
export function tracedSsh<T>(
  name: string,
  route: Route,
  work: (span?: Span) => Promise<T>,
): Promise<T> {
  const host = route.at(-1)?.host;
  const attributes = {
    'mcp_box.ssh.host': host?.alias,
    'network.protocol.name': 'ssh',
    'server.address': host?.hostname,
    'server.port': host?.port,
  };
  return traced(`${name} ${host?.alias}`, { kind: 'client', attributes }, work);
}
