import { type Box, startBox } from './box';
import { call } from './call';
import { type Hosts, startHosts } from './ssh-hosts';

/** Hosts, a Box that reaches them and the admin's client, for all the tests of a `describe`. */
export function useHosts() {
  const session = {
    hosts: undefined as unknown as Hosts,
    box: undefined as unknown as Box,
    client: undefined as unknown as Awaited<ReturnType<Box['connect']>>,
    run: (host: string, command: string, more = {}) =>
      call(session.client, 'run', { host, command, ...more }),
  };
  beforeAll(async () => {
    session.hosts = await startHosts();
    session.box = await startBox({ env: session.hosts.env });
    session.client = await session.box.connect('http-session', { key: session.box.adminKey });
  });
  afterAll(async () => {
    await session.box.stop();
    await session.hosts.stop();
  });
  return session;
}
