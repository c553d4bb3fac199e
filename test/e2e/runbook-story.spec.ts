import { toolNames } from '../support/box';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { MCP_HEADERS, openSession, openStream } from '../support/http';
import { describeWithHosts } from '../support/ssh-hosts';
import { example, useFleet } from './runbook-fixture';

describeWithHosts('a runbook', () => {
  const fleet = useFleet();

  it('gives an agent one action in place of a shell, until its key is revoked', async () => {
    const { box, hosts } = fleet;
    const code = example('restart_service');

    // The admin uploads it, grants it `run` on the web hosts, and issues a key for it alone.
    await box.must('PUT', '/tools/restart', code);
    await box.setPolicy('restart', { grants: [{ tools: ['run'], hosts: ['web-*'] }] });
    const { id, key } = await box.must('POST', '/keys', {
      name: 'agent',
      tools: ['restart_service'],
    });

    // The agent restarts a service, and can do nothing else.
    const agent = await box.connect('http-session', { key });
    const restart = (host: string, service = 'nginx') =>
      call(agent, 'restart_service', { host, service });
    expect(await toolNames(agent)).toEqual(['restart_service']);
    expect(await restart('web-1')).toEqual({ before: 'inactive', after: 'active' });
    expect(await hosts.authLog()).toContain('COMMAND=/usr/local/bin/systemctl restart nginx');
    await expect(call(agent, 'run', { host: 'web-1', command: 'id' })).rejects.toThrow(
      'Unknown tool: run',
    );
    await expect(restart('db-1')).rejects.toThrow('"db-1" is not among the "hosts"');
    await expect(restart('web-1', 'nginx; id')).rejects.toThrow('Invalid arguments');

    // A bad version is rolled back.
    await box.must('PUT', '/tools/restart', code.replace('"exit_code"', '"status"'));
    await expect(restart('web-2')).rejects.toThrow("KeyError: 'status'");
    await box.must('POST', '/tools/restart/rollback');
    expect(await restart('web-2', 'redis')).toEqual({ before: 'inactive', after: 'active' });

    // The call log has the call, and the commands under it.
    const [last] = (await box.must('GET', '/calls?tool=restart_service')).items;
    expect(last).toMatchObject({ caller: id, upload: 'restart', version: 3, outcome: 'ok' });
    const { items } = await box.must('GET', `/calls?parent_id=${last.call_id}`);
    expect(items).toMatchObject(
      [
        'systemctl is-active redis',
        'sudo systemctl restart redis',
        'systemctl is-active redis',
      ].map((command) => ({
        tool: 'run',
        caller_name: 'agent > restart',
        arguments: { host: 'web-2', command },
      })),
    );

    // The key is revoked, and its open stream closes.
    const bearer = { Authorization: `Bearer ${key}` };
    const headers = { ...MCP_HEADERS, ...bearer, ...(await openSession(box.mcpPort, bearer)) };
    const stream = await openStream(box.mcpPort, '/mcp', { headers });
    await toolNames(agent);
    expect(stream.ended).toBe(false);
    await box.must('DELETE', `/keys/${id}`);
    await eventually(() => expect(stream.ended).toBe(true));
    await expect(restart('web-1')).rejects.toThrow(/not valid|401|Unauthorized/);
  });
});
