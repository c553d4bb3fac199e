import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { describeWithHosts } from '../support/ssh-hosts';
import { example, LIBRARY, relays, useFleet } from './runbook-fixture';
import { python } from './tool-fixture';

const LOOK_AROUND = python`
import gc, os
from mcp_box import box

@mcp.tool
def look_around(paths: list[str]) -> dict:
    whoami = box.call("run", host="web-1", command="sudo whoami")["stdout"]
    texts = [each for each in gc.get_referents(*gc.get_objects()) if isinstance(each, str)]
    return {"whoami": whoami, "files": list(filter(os.path.exists, paths)), "seen": [*os.environ.values(), *set(texts)]}
`;

const onWeb = { tools: ['*'], hosts: ['web-*'] };

describeWithHosts('the hosts of a key and of a grant', () => {
  const fleet = useFleet();
  let admin: Client;

  async function connectWith(terms: object) {
    const { key } = await fleet.box.must('POST', '/keys', { name: 'test', ...terms });
    return fleet.box.connect('http-session', { key });
  }
  const directly = (client: Client) => (tool: string, args?: object) => call(client, tool, args);
  const throughRunbook =
    (client: Client) =>
    async (tool: string, args = {}) => {
      const { value, error } = await call(client, 'plain_relay', { tool, arguments: args });
      if (error) throw new Error(error);
      return typeof value === 'object' && !Array.isArray(value) ? value : { result: value };
    };

  beforeAll(async () => {
    const { box } = fleet;
    const uploads = {
      plain: relays('plain'),
      library: relays('library', LIBRARY),
      look: LOOK_AROUND,
      search: example('search_logs'),
    };
    for (const [name, code] of Object.entries(uploads)) {
      await box.mustAdd(name, code);
      await box.setPolicy(name, { grants: [onWeb] });
    }
    admin = await box.connect('http-session', { key: box.adminKey });
  });

  describe.each([
    ['a key', async () => directly(await connectWith({ ...onWeb, scopes: ['hosts:run'] }))],
    ['a grant', async () => throughRunbook(await connectWith({ tools: ['plain_relay'] }))],
  ])('%s', (_, newCaller) => {
    let use: ReturnType<typeof directly>;
    beforeAll(async () => {
      use = await newCaller();
    });

    it.each([
      ['run', (host: string) => ({ host, command: 'true' })],
      ['start', (host: string) => ({ host, command: 'true' })],
      ['write_file', (host: string) => ({ host, path: 'note', content: 'a' })],
      ['read_file', (host: string) => ({ host, path: 'note' })],
      ['get_host', (alias: string) => ({ alias })],
      ['check_hosts', (alias: string) => ({ aliases: ['web-2', alias] })],
    ])('holds for %s, and does not tell which other hosts exist', async (tool, argsFor) => {
      await use(tool, argsFor('web-1'));
      for (const host of ['db-1', 'absent']) {
        await expect(use(tool, argsFor(host))).rejects.toThrow(
          `"${host}" is not among the "hosts"`,
        );
      }
    });

    it('narrows lists and patterns', async () => {
      const { hosts } = await use('list_hosts');
      expect(hosts.map(({ alias }: any) => alias)).toEqual(['web-1', 'web-2']);
      const { groups } = await use('run_many', { hosts: ['*'], command: 'true' });
      expect(groups).toMatchObject([{ hosts: ['web-1', 'web-2'] }]);
      await expect(use('run_many', { hosts: 'db-1', command: 'true' })).rejects.toThrow(
        'No alias matches',
      );
    });

    it('cannot edit hosts', async () => {
      await expect(use('add_host', { alias: 'web-3', hostname: '127.0.0.1' })).rejects.toThrow(
        /Unknown tool|There is no tool/,
      );
    });

    it.each([false, true])("keeps a job from another key's eyes, detached: %s", async (detach) => {
      const job_id = (await use('start', { host: 'web-1', command: 'sleep 100', detach })).id;
      const other = await newCaller();
      expect((await other('list_jobs')).result).toEqual([]);
      await expect(other('get_job', { job_id })).rejects.toThrow('Unknown job');
      expect((await other('kill', { job_id })).result).toBe(false);
      expect((await use('kill', { job_id })).result).toBe(true);
    });
  });

  it.each([false, true])("holds for a runbook's own jobs, detached: %s", async (detach) => {
    const grants = [onWeb, { tools: ['start'], hosts: ['db-1'] }];
    await fleet.box.setPolicy('plain', { grants });
    const use = throughRunbook(await connectWith({ tools: ['plain_relay'] }));
    const job_id = (await use('start', { host: 'db-1', command: 'sleep 100', detach })).id;
    expect((await use('list_jobs')).result).toEqual([]);
    await expect(use('get_job', { job_id })).rejects.toThrow('Unknown job');
    expect((await use('kill', { job_id })).result).toBe(false);
    await fleet.box.setPolicy('plain', { grants: [{ tools: ['kill'], hosts: ['db-1'] }] });
    expect((await use('kill', { job_id })).result).toBe(true);
  });

  it.each([
    ['plain', 'is cancelled'],
    ['library', 'is cancelled'],
    ['plain', 'times out'],
    ['library', 'times out'],
  ])('ends the remote command of a %s runbook that %s', async (upload, how) => {
    const expectSleepers = (count: number) =>
      eventually(async () =>
        expect((await fleet.hosts.exec('ps -eo args')).match(/^sleep 9002/gm) ?? []).toHaveLength(
          count,
        ),
      );
    await fleet.box.setPolicy(upload, { grants: [onWeb], timeout: how === 'times out' ? 2 : 600 });
    const abort = new AbortController();
    const args = { tool: 'run', arguments: { host: 'web-1', command: 'sleep 9002', timeout: 600 } };
    const ending = admin
      .callTool({ name: `${upload}_relay`, arguments: args }, { signal: abort.signal })
      .then(JSON.stringify, String);
    await expectSleepers(1);
    if (how === 'is cancelled') abort.abort('given up');
    expect(await ending).toContain(how === 'times out' ? 'timed out after 2 s' : 'given up');
    await expectSleepers(0);
  });

  it('keeps passwords and keys out of the sandbox', async () => {
    const { box, hosts } = fleet;
    const paths = [
      hosts.identityFile,
      join(hosts.sshDir, 'web-1.secret'),
      join(box.home, 'config', 'admin.key'),
    ];
    const { whoami, files, seen } = await call(admin, 'look_around', { paths });
    expect([whoami, files]).toEqual(['root\n', []]);
    expect(seen).toContain(paths[0]);
    const secrets = [
      hosts.password,
      box.adminKey,
      readFileSync(hosts.identityFile, 'utf8').split('\n')[3]!,
    ];
    expect(secrets.filter((secret) => seen.join().includes(secret))).toEqual([]);
  });

  it('puts a change of hosts in the audit trail', async () => {
    await call(admin, 'add_host', {
      alias: 'cache-1',
      hostname: '127.0.0.1',
      port: fleet.hosts.port,
    });
    const { items } = await fleet.box.must('GET', '/audit?action=tool.add_host');
    expect(items).toMatchObject([{ target: 'cache-1', caller: 'admin' }]);
  });

  it('search_logs takes any text as text, and reports each host by itself', async () => {
    const text = `-v '$(echo a)' "; *`;
    await fleet.hosts.exec(
      `mkdir -m 755 /var/log/nginx; umask 022; cat >/var/log/nginx/error.log <<'END'\nother\nsaw ${text}\nEND`,
    );
    expect(await call(admin, 'search_logs', { hosts: ['web-1', 'db-1'], text })).toEqual({
      'web-1': { lines: [`saw ${text}`] },
      'db-1': { error: expect.stringContaining('is not among the "hosts"') },
    });
  });
});
