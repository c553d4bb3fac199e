import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';

const tool = (name) => `@mcp.tool\ndef ${name}() -> str:\n    return """城\n  b"""`;
const pasted = (code) =>
  `Here's the tool:\n\`\`\`python\n${code.replace(/^/gm, '\t')}\n\`\`\`\nEnjoy!`;
const fromPowerShell = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

let box;
let client;
const call = async (name) => textOf(await client.callTool({ name, arguments: {} }));

beforeAll(async () => {
  const home = mkdtempSync(join(tmpdir(), 'saved-files-'));
  const entries = [{ mcp_tool_name: 'by_hand', mcp_tool_code: pasted(tool('by_hand')) }];
  mkdirSync(join(home, 'config'));
  writeFileSync(join(home, 'config/mcp-tool.json'), fromPowerShell(JSON.stringify(entries)));
  writeFileSync(join(home, '.env'), fromPowerShell('export MCP_BOX_MAX_UPLOAD="2KiB" # small\n'));
  box = await startBox({ home, env: { STORE_IN_FILE: 'True' } });
  client = await box.connect();
});
afterAll(() => box.stop());

async function post(name, bytes) {
  const body = new FormData();
  body.append('anything', new Blob([bytes]), 'tool.py');
  const url = `http://127.0.0.1:${box.adminPort}/add_mcp_tool/?mcp_tool_name=${name}`;
  const headers = { authorization: `Bearer ${box.adminKey}` };
  return (await fetch(url, { method: 'POST', headers, body })).json();
}

it('runs a pasted entry of a hand-written mcp-tool.json', async () => {
  await eventually(async () => expect(await call('by_hand')).toBe('城\n  b'));
});

it('runs a pasted file, saved by PowerShell and sent in a form', async () => {
  expect(await post('sent', fromPowerShell(pasted(tool('sent'))))).toMatchObject({ result: 0 });
  expect(await call('sent')).toBe('城\n  b');
});

it('counts lines as the sender sees them', async () => {
  expect((await box.add('bad', pasted('x = 1\n1 / 0'))).error).toMatch(/line 4\b/i);
  const metadata = '# /// script\n# dependencies = ["a b"]\n# ///\nimport os';
  expect((await box.add('bad', pasted(metadata))).error).toMatch(/^Line 4: .*"a b"/);
});

it('holds a form to the limit that .env sets', async () => {
  expect(JSON.stringify(await post('big', '#'.repeat(3000)))).toContain('MCP_BOX_MAX_UPLOAD');
});
