import { type Box, startBox } from './box';
import { call } from './call';
import type { TransportName } from './client';
import { type Hosts, startHosts } from './ssh-hosts';

/** Hosts, a Box that reaches them and the admin's client, for all the tests of a `describe`. */
export function useHosts(
  env: Record<string, string> = {},
  transport: TransportName = 'http-session',
) {
  const session = {
    hosts: undefined as unknown as Hosts,
    box: undefined as unknown as Box,
    client: undefined as unknown as Awaited<ReturnType<Box['connect']>>,
    call: (tool: string, args = {}): Promise<any> => call(session.client, tool, args),
    run: (host: string, command: string, more = {}): Promise<any> =>
      session.call('run', { host, command, ...more }),
    /** Also after a restart of the Box. */
    connect: async () => {
      session.client = await session.box.connect(transport, { key: session.box.adminKey });
    },
  };
  beforeAll(async () => {
    session.hosts = await startHosts();
    session.box = await startBox({ env: { ...session.hosts.env, ...env } });
    await session.connect();
  });
  afterAll(async () => {
    await session.box.stop();
    await session.hosts.stop();
  });
  return session;
}
