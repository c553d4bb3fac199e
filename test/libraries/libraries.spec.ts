// Each tool must give the same result in a plain venv and in the Box. `npm run test:libraries` runs all.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { startBox, tempDirectory, textOf } from '../support/box';
import { startPostgres } from '../support/postgres';

const ALL = process.env.BOX_TEST_LIBRARIES === 'all';
const QUICK = ['use_aiohttp', 'use_gitpython', 'use_openpyxl', 'use_pillow'];
const TOOLS = join(__dirname, 'tools');
const SERVICES = join(__dirname, 'services.py');
const RUN_PLAINLY = `
import asyncio, inspect, json, sys
tool = getattr(__import__(sys.argv[1]), sys.argv[1])
value = tool(**json.loads(sys.argv[2]))
print(json.dumps(asyncio.run(value) if inspect.isawaitable(value) else value))`;

const names = ALL ? readdirSync(TOOLS).map((file) => file.replace('.py', '')) : QUICK;
const fileOf = (name) => join(TOOLS, `${name}.py`);
const dependenciesOf = (file) =>
  JSON.parse(/^# dependencies = (.*)/m.exec(readFileSync(file, 'utf8'))[1]);

const venv = tempDirectory();
const env = {
  ...process.env,
  PATH: `${venv}/bin:${process.env.PATH}`,
  PYTHONPATH: join(__dirname, '..', '..', 'python'),
  PYTHONDONTWRITEBYTECODE: '1',
  MPLCONFIGDIR: venv,
};
const python = (...args) => promisify(execFile)('python3', args, { env, cwd: TOOLS });

const web = createServer(({ url }, response) => response.end(`<h1>${url}</h1>`));
let box, client, postgres, services, places;

beforeAll(async () => {
  const files = [...names.map(fileOf), ...(ALL ? [SERVICES] : [])];
  await python('-m', 'venv', venv);
  await python('-m', 'pip', 'install', '-q', '--no-compile', ...files.flatMap(dependenciesOf));

  await once(web.listen(0, '127.0.0.1'), 'listening');
  const ports = { web: web.address().port };
  if (ALL) {
    services = spawn('python3', [SERVICES], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    Object.assign(ports, JSON.parse(await once(createInterface(services.stdout), 'line')));
    ports.postgres = (postgres = await startPostgres()).port;
  }
  places = { ...ports, database: postgres?.url };
  const allowed = Object.values(ports).map((port) => `127.0.0.1:${port}`);
  box = await startBox({ env: { MCP_BOX_EGRESS_ALLOW: allowed.join() } });
  client = await box.connect();
}, 900_000);

afterAll(async () => {
  services?.kill();
  web.close();
  await Promise.all([box?.stop(), postgres?.stop()]);
  rmSync(venv, { recursive: true, force: true });
});

it.each(names)('%s', async (name) => {
  await box.mustAdd(name, readFileSync(fileOf(name)));
  const { inputSchema } = (await client.listTools()).tools.find((tool) => tool.name === name);
  const args = Object.fromEntries((inputSchema.required ?? []).map((key) => [key, places[key]]));

  const expected = JSON.parse((await python('-c', RUN_PLAINLY, name, JSON.stringify(args))).stdout);
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(textOf(result));
  expect(typeof expected === 'string' ? textOf(result) : JSON.parse(textOf(result))).toEqual(
    expected,
  );
});
