import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startBox } from '../support/box';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { startSilentPorts } from '../support/silent-port';
import { describeWithHosts, startHosts } from '../support/ssh-hosts';

describeWithHosts('host statuses', () => {
  let hosts, silent, closedPort, stranger, noShell, shared;

  const host = (alias, port, ...lines) =>
    [`Host ${alias}`, ...lines, 'HostName 127.0.0.1', `Port ${port}`, 'User direct\n'].join('\n');
  const configure = (...blocks) => writeFileSync(hosts.configFile, blocks.join('') + shared);
  const statuses = (list) => Object.fromEntries(list.map(({ alias, status }) => [alias, status]));

  beforeAll(async () => {
    [hosts, silent] = await Promise.all([startHosts(), startSilentPorts(6)]);
    stranger = await hosts.startAnother();
    noShell = await hosts.startAnother({ config: { ForceCommand: 'false', MaxStartups: 3 } });
    appendFileSync(hosts.knownHostsFile, `[127.0.0.1]:${noShell.port} ${noShell.hostKey}\n`);
    closedPort = await freePortPair();
    shared = readFileSync(hosts.configFile, 'utf8');
  });
  afterAll(() => Promise.all([hosts.stop(), silent.stop()]));

  describe.each(['script', 'forward'])('with the %s probe', (probe) => {
    let box, client;
    const check = async (aliases, deep = false) =>
      (await call(client, 'check_hosts', { aliases, deep })).result;

    beforeAll(async () => {
      box = await startBox({ env: { ...hosts.env, HOSTOPS_MCP_JUMP_PROBE: probe } });
      client = await box.connect('http-session', { key: box.adminKey });
    });
    afterAll(() => box.stop());

    it('tells live hosts behind a jump from closed and silent ones', async () => {
      const quiet = silent.ports.map((port) => `silent-${port}`);
      configure(
        host('closed', closedPort, 'ProxyJump jump'),
        ...silent.ports.map((port) => host(`silent-${port}`, port, 'ProxyJump jump')),
      );
      const result = await check([...quiet, 'closed', 'behind']);
      expect(result).toMatchObject([
        ...quiet.map(() => ({ status: 'unavailable', detail: expect.stringMatching(/No answer/) })),
        { status: 'unavailable', detail: expect.stringMatching(/jump cannot connect/) },
        { status: 'available', detail: '' },
      ]);
    });

    it('follows several hops, each with its own user and port', async () => {
      const first = `jump@127.0.0.1:${hosts.port}`;
      configure(
        host('far', hosts.port, `ProxyJump ${first},behind`),
        host('nested', hosts.port, 'ProxyJump behind'),
        host('cut-off', hosts.port, `ProxyJump ${first},127.0.0.1:${closedPort}`),
      );
      const expected = { far: 'available', nested: 'available', 'cut-off': 'unavailable' };
      expect(statuses(await check(Object.keys(expected)))).toEqual(expected);
    });

    it('blames a jump that is down or refuses the login', async () => {
      configure(
        host('down', closedPort),
        host('a', hosts.port, 'ProxyJump down'),
        host('b', hosts.port, 'ProxyJump keyless'),
      );
      expect(await check(['a', 'b'])).toMatchObject([
        { status: 'unavailable', detail: expect.stringMatching(/jump host down is down/) },
        { status: 'unavailable', detail: expect.stringMatching(/keyless.*copy_id/) },
      ]);
    });

    it('needs a shell on the jump only for the script, and one login for many hosts', async () => {
      const aliases = Array.from({ length: 12 }, (_, index) => `inner-${index}`);
      configure(host('gate', noShell.port), host(aliases.join(' '), hosts.port, 'ProxyJump gate'));
      const status = probe === 'script' ? 'unknown' : 'available';
      expect(await check(aliases)).toMatchObject(aliases.map((alias) => ({ alias, status })));
    });
  });

  describe('over stdio', () => {
    let box, client, log;
    const check = async (aliases, deep = false) =>
      (await call(client, 'check_hosts', { aliases, deep })).result;
    const list = (args = {}) => call(client, 'list_hosts', args);

    beforeAll(async () => {
      log = join(hosts.sshDir, 'debug.log');
      box = await startBox({ env: { ...hosts.env, HOSTOPS_MCP_DEBUG_LOG: log } });
      client = await box.connect('stdio');
    });
    afterAll(() => box.stop());

    it('checks direct hosts in the order given', async () => {
      configure(host('closed', closedPort), host('silent', silent.ports[0]));
      expect(await check(['silent', 'direct', 'foreign', 'closed', 'direct'])).toMatchObject([
        { status: 'unavailable', detail: expect.stringContaining('CONNECT_TIMEOUT (1 s)') },
        { alias: 'direct', status: 'available' },
        { status: 'unknown', detail: expect.stringContaining('list_hosts') },
        { status: 'unavailable', detail: expect.stringContaining('refused') },
        { alias: 'direct', status: 'available' },
      ]);
    });

    it('probes through a ProxyCommand, not past it', async () => {
      const via = (port) => `ProxyCommand ssh -F ${hosts.configFile} -W 127.0.0.1:${port} jump`;
      configure(
        host('proxied', closedPort, via(hosts.port)),
        host('dead-end', hosts.port, via(closedPort)),
        host('beyond', hosts.port, 'ProxyJump tunnel'),
        host('tunnel', hosts.port, via(hosts.port)),
      );
      const expected = { proxied: 'available', 'dead-end': 'unavailable', beyond: 'available' };
      expect(statuses(await check(Object.keys(expected)))).toEqual(expected);
    });

    it('says why a deep check cannot log in', async () => {
      configure(
        host('stranger', stranger.port),
        host('closed', closedPort),
        host('gate', noShell.port),
        host('past-stranger', hosts.port, 'ProxyJump stranger'),
        host('dated', hosts.port, 'Ciphers 3des-cbc'),
        host('past-jump', closedPort, 'ProxyJump jump'),
        host('habits', hosts.port, 'RemoteCommand tmux', 'RequestTTY force', 'SessionType none'),
      );
      const details = {
        behind: /^$/,
        habits: /^$/,
        keyless: /failed: authentication failed.*copy_id/,
        stranger: /failed: the host key is not known.*trust_host/,
        closed: /refused.*check_hosts/,
        dated: /share no algorithm.*ssh said: Unable to negotiate/,
        gate: /exited with 1/,
        'past-stranger': /at a jump host.*trust_host/,
        'past-jump': /jump host cannot reach it/,
      };
      expect((await check(Object.keys(details), true)).map(({ detail }) => detail)).toEqual(
        Object.values(details).map((pattern) => expect.stringMatching(pattern)),
      );
      expect(await hosts.authLog()).not.toContain('Failed password');
    });

    it('lists from the cache without a process, in another server too', async () => {
      configure(host('closed', closedPort));
      const first = await list({ refresh: true });
      expect(first.checked_ago).toBe(0);
      expect(statuses(first.hosts)).toMatchObject({ closed: 'unavailable', behind: 'available' });
      await eventually(() => expect(readFileSync(log, 'utf8')).toMatch(/ssh jump exit=0 \d+ms\n$/));

      writeFileSync(log, '');
      const other = await box.connect('http-session', { key: box.adminKey });
      const second = await call(other, 'list_hosts');
      expect(second.hosts).toEqual(first.hosts);
      expect(second.checked_ago).toBeGreaterThan(0);
      expect(readFileSync(log, 'utf8')).toBe('');
    });

    it('gives no old status to an alias that was repointed, or whose jump was', async () => {
      const inner = host('inner', hosts.port, 'ProxyJump web');
      configure(host('web', hosts.port), inner);
      expect(statuses((await list({ refresh: true })).hosts).inner).toBe('available');
      configure(host('web', closedPort), inner);
      expect(statuses((await list()).hosts)).toMatchObject({
        web: 'unknown',
        inner: 'unknown',
        direct: 'available',
      });
    });

    it.each([
      ['corrupt', () => '{"hosts": 1'],
      ['expired', (text) => JSON.stringify({ ...JSON.parse(text), checkedAt: 0 })],
    ])('probes again when the cache is %s', async (_, spoil) => {
      configure();
      await list();
      const directory = join(hosts.env.XDG_RUNTIME_DIR, 'mcp-box');
      const name = readdirSync(directory).find((entry) => entry.startsWith('statuses-'));
      const file = join(directory, name!);
      writeFileSync(file, spoil(readFileSync(file, 'utf8')));
      expect((await list()).checked_ago).toBe(0);
    });

    it('shows no host to a caller without a key', async () => {
      const { tools } = await (await box.connect()).listTools();
      expect(tools.filter(({ name }) => /_hosts?$/.test(name))).toEqual([]);
    });
  });
});
