import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';

let box: Box, path: string;

const code = (name: string) => `@mcp.tool\ndef ${name}() -> str:\n    return "${name} 查询"\n`;
const entry = (name: string, text = code(name)) => ({ mcp_tool_name: name, mcp_tool_code: text });
const save = (entries: unknown[]) => writeFileSync(path, JSON.stringify(entries));
const stored = () => JSON.parse(readFileSync(path, 'utf8'));

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools' } });
  path = join(box.home, 'config', 'mcp-tool.json');
});
afterAll(() => box.stop());

it('keeps an acknowledged upload through kill -9, and does not import it again', async () => {
  await box.mustAdd('kept', `print("importing")\n@mcp.tool\ndef kept(): print("called")`);
  await box.kill();
  const printedBefore = box.output().length;
  await box.start();

  const client = await box.connect();
  await client.callTool({ name: 'kept', arguments: {} });
  await eventually(() => expect(box.output()).toContain('stdout: called'));
  // The one import is that of the worker which took the call.
  expect(
    box
      .output()
      .slice(printedBefore)
      .match(/stdout: importing/g),
  ).toHaveLength(1);
});

it('serves the example store, with its policy', async () => {
  writeFileSync(path, readFileSync('config/mcp-tool.example.json'));
  const client = await box.connect();
  await eventually(async () => expect((await toolNames(client)).sort()).toEqual(['add', 'greet']));
  const call = async (name, args) => textOf(await client.callTool({ name, arguments: args }));
  expect(await call('add', { a: 1, b: 2 })).toBe('3');
  expect(await call('greet', { name: 'Oslo' })).toBe('Hello, Oslo!');
});

it('serves a file written by hand, reports what it cannot serve, and loses none of it', async () => {
  const entries = [{ ...entry('good'), note: 'mine' }, entry('broken', 'def ('), { draft: 1 }];
  const text = `\ufeff${JSON.stringify(entries, null, 4).replaceAll('\n', '\r\n')}`;
  await box.kill();
  writeFileSync(path, text, 'utf16le');
  await box.start();

  const client = await box.connect();
  await eventually(async () => expect(await toolNames(client)).toContain('good'));
  expect(textOf(await client.callTool({ name: 'good', arguments: {} }))).toBe('good 查询');
  await eventually(() => expect(box.output()).toMatch(/broken.*SyntaxError/s));
  expect(box.output()).toContain('Entry 3 of');
  expect(readFileSync(path, 'utf16le')).toBe(text);

  await box.mustAdd('more', code('more'));
  expect(stored()).toMatchObject([...entries, entry('more')]);
});

it("shows an editor's saves and the server's changes to a stdio process too", async () => {
  const clients = [await box.connect(), await box.connect('stdio')];
  save([entry('edited')]);
  for (const client of clients) {
    await eventually(async () => expect(await toolNames(client)).toEqual(['edited']));
  }
  await box.mustAdd('added', code('added'));
  await box.remove('edited');
  for (const client of clients) {
    await eventually(async () => expect(await toolNames(client)).toEqual(['added']));
  }
  expect(readdirSync(join(box.home, 'data', 'declarations'))).toHaveLength(1);
  await clients[1]!.close();
});

it('lets two servers write one file, and gives a contested name to one of them', async () => {
  save([]);
  const second = await startBox({ home: box.home });
  try {
    const outcomes = await Promise.all(
      [box, second].flatMap((server, index) => [
        server.add(`own${index}`, code(`own${index}`)),
        server.add(`rival${index}`, code('contested')),
      ]),
    );
    expect(outcomes.map(({ result }) => result).sort()).toEqual([0, 0, 0, 1]);
    expect(stored()).toHaveLength(3);
  } finally {
    await second.kill();
  }
});

it('serves on, refuses changes and will not start again while the file is corrupt', async () => {
  await box.mustAdd('steady', code('steady'));
  const client = await box.connect();
  const corrupt = '[\n  {"mcp_tool_name": "half';
  writeFileSync(path, corrupt);

  const refusal = await box.add('late', code('late'));
  expect(refusal.result).not.toBe(0);
  expect(refusal.error).toContain(`${path} is corrupt`);
  await eventually(() => expect(box.output()).toContain(`${path} is corrupt`));
  expect(await toolNames(client)).toContain('steady');

  await expect(box.restart()).rejects.toThrow(/mcp-tool\.json is corrupt.*line 2, column 21/);
  expect(readFileSync(path, 'utf8')).toBe(corrupt);
});
