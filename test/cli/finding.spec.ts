import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect, createServer as createRelay } from 'node:net';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { refusal, useCommands } from './run';

let box: Box;
const { cwd, start, run, ok, write } = useCommands(() => box);

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'required' } });
  await box.must('POST', '/keys', { name: 'laptop', tools: ['*'] });
});
afterAll(() => box.stop());

describe('finding the server', () => {
  const addressFiles = () =>
    readdirSync(join(box.home, 'data', 'run')).map((name) => join(box.home, 'data', 'run', name));

  test('works from a .env that names the home', async () => {
    const project = join(cwd, 'project');
    mkdirSync(project);
    writeFileSync(join(project, '.env'), `MCP_BOX_HOME=${box.home}\r\n`);
    expect(await ok(['keys'], { cwd: project, env: { MCP_BOX_HOME: undefined } })).toContain(
      'laptop',
    );
    expect(addressFiles().map((file) => statSync(file).mode & 0o777)).toEqual([0o600]);
  });

  test('explains the MCP port and a misspelt command', async () => {
    expect(await run(['ls', '--url', `http://localhost:${box.mcpPort}/mcp`])).toMatchObject(
      refusal(3, `--url http://localhost:${box.adminPort}`),
    );
    expect(await run(['serv'])).toMatchObject(refusal(2, 'Did you mean serve?'));
  });

  test('loads neither Nest nor the server', async () => {
    write(
      'loaded.cjs',
      'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")))',
    );
    const { stderr } = await run(['ls'], { env: { NODE_OPTIONS: '--require ./loaded.cjs' } });
    expect(stderr).toContain('node_modules/commander/');
    expect(stderr).not.toMatch(/node_modules\/(@nestjs|fastify|reflect-metadata|typeorm)\//);
    expect(stderr).not.toMatch(/\.(module|service|controller)\.js/);
  });

  test('sends no key through a relay, even where a record names its port', async () => {
    let relayed = '';
    const relay = createRelay((socket) => {
      socket.on('data', (data) => (relayed += data)).on('error', () => undefined);
      socket.pipe(connect(box.adminPort, '127.0.0.1').on('error', () => undefined)).pipe(socket);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    const record = join(box.home, 'data', 'run', 'moved');
    writeFileSync(
      record,
      JSON.stringify({ ...JSON.parse(readFileSync(addressFiles()[0]!, 'utf8')), url }),
      { mode: 0o600 },
    );
    const result = await run(['ls', '--url', url]);
    rmSync(record);
    relay.close();
    expect(result).toMatchObject(refusal(1, 'MCP_BOX_KEY'));
    expect(relayed).toMatch(/x-mcp-box-challenge.*GET \/api\/v1\/tools/s);
    expect(relayed).not.toMatch(/authorization/i);
  });

  // These two end the shared server.
  test('sends nothing to what took the port of a killed server', async () => {
    const follower = start(['logs', '-f', '--audit']);
    await eventually(() => expect(follower.seen.stdout).toContain('laptop'));
    await box.kill();
    expect((await follower.ended).status).toBe(3);
    expect(await run(['ls', '--url', `127.0.0.1:${box.adminPort}`])).toMatchObject(
      refusal(3, 'nothing listens'),
    );

    const requests = [];
    const squatter = createServer(({ url, headers }, response) => {
      requests.push([url, headers.authorization]);
      response.end('{}');
    });
    await once(squatter.listen(box.adminPort, '127.0.0.1'), 'listening');
    const result = await run(['secrets', 'set', 'TOKEN'], { input: 'value' });
    await new Promise((closed) => squatter.close(closed));
    expect(result).toMatchObject(refusal(3, 'Found no server'));
    expect(requests).toEqual([['/healthz', undefined]]);
  });

  test('works with a key from .env, for a server that --port alone starts', async () => {
    writeFileSync(join(box.home, '.env'), 'MCP_BOX_ADMIN_KEY=a-key-that-only-the-env-file-has\n');
    addressFiles().forEach((file) => rmSync(file));
    const server = start([`--port=${await freePortPair()}`], { cwd: box.home });
    await eventually(() => expect(server.seen.stdout).toContain('is serving'), 60_000);
    expect(await ok(['keys'])).toContain('laptop');
    server.child.kill();
    await server.ended;
    expect(addressFiles()).toEqual([]);
  });
});
