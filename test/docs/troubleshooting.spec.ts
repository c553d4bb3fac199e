import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked, type Tokens } from 'marked';
import { useCommands } from '../cli/run';
import { type Box, startBox } from '../support/box';
import { rpc, send } from '../support/http';
import { listen } from '../support/remote-server';
import { readGuide } from './guide';
import { escapeRegExp } from './output';

const SOURCE = join(__dirname, '..', '..', 'src');

/** Each item of the page's lists starts with a message. */
const MESSAGES = marked
  .lexer(readGuide('troubleshooting.md'))
  .flatMap((token) => (token.type === 'list' ? (token as Tokens.List).items : []))
  .map(({ text }) => /^`([^`]+)`/.exec(text)![1]!);

const patternOf = (message: string) => new RegExp(message.split('…').map(escapeRegExp).join('.+'));

const TOOLS = `
import time, urllib.error, urllib.request

@mcp.tool
def wait(seconds: int): time.sleep(seconds)

@mcp.tool
def allocate(): bytearray(2 << 30)

@mcp.tool
def write(): open("/usr/report.txt", "w")

@mcp.tool
def fetch(url: str): urllib.request.urlopen(url)
`;

let box: Box;
const { cwd, run, write } = useCommands(() => box);

async function failure(command: string, env = {}) {
  const { status, stderr } = await run(command.split(' '), { env });
  expect(status).not.toBe(0);
  return stderr;
}

function adding(file: string, code: string, options = '') {
  write(file, code);
  return failure(`add ${file} ${options}`.trim());
}

const overMcp = async (...request: Parameters<typeof rpc>) =>
  (await send(box.mcpPort, '/mcp', rpc(...request))).body;
const calling = (name: string, args = {}) => overMcp('tools/call', { name, arguments: args });

/** For each common message, the mistake that the page gives as its cause. The others must be in the source. */
const MISTAKES: Record<string, () => Promise<string>> = {
  'Cannot listen on … the port is in use': () => failure(`serve --port ${box.mcpPort}`),
  'Found no server': () => failure('ls', { MCP_BOX_HOME: cwd }),
  'is the MCP port': () => failure(`ls --url localhost:${box.mcpPort}`),
  'A key is needed': () => overMcp('tools/list', {}, { Via: '1.1 proxy' }),
  'The key is not valid': () => failure('ls', { MCP_BOX_KEY: 'mistyped' }),
  'This needs the scope …': async () => {
    const { key } = await box.must('POST', '/keys', { name: 'agent', tools: ['*'] });
    return failure('keys ls', { MCP_BOX_KEY: key });
  },
  'The Host … is not a name of this server': () => overMcp('tools/list', {}, { Host: 'box.lan' }),
  'An upload named … already exists': () => adding('tools.py', TOOLS),
  'The file declares no tool': () => adding('plain.py', 'def add(): pass'),
  'No module named …': () => adding('imports.py', `import humanize\n${TOOLS}`),
  'A prefix keeps the names apart': () => adding('copy_of_tools.py', TOOLS),
  'more than one possible entry': () => {
    mkdirSync(join(cwd, 'project'));
    for (const name of ['a', 'b']) write(`project/${name}.py`, `from mcp_box import mcp\n${TOOLS}`);
    return failure('add ./project');
  },
  'There is no secret named …': () => failure('policy tools secrets=TOKEN'),
  'Unknown tool: …': () => calling('run'),
  'Invalid arguments': () => calling('wait', { seconds: 'many' }),
  MemoryError: () => calling('allocate'),
  'Read-only file system': () => calling('write'),
  'is not a public address': async () => {
    const server = await listen((_request, response) => response.end());
    return calling('fetch', { url: server.origin }).finally(server.stop);
  },
  'The call timed out after …': async () => {
    await box.setPolicy('tools', { timeout: 1 });
    return calling('wait', { seconds: 60 }).finally(() => box.setPolicy('tools', {}));
  },
};

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('tools', TOOLS);
});
afterAll(() => box.stop());

it.each(Object.keys(MISTAKES))('the product says "%s"', async (message) => {
  expect(MESSAGES).toContain(message);
  expect(await MISTAKES[message]!()).toMatch(patternOf(message));
});

it('the source has each of the other messages', () => {
  const code = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
    .filter((path) => /(?<!\.spec)\.ts$/.test(path))
    .flatMap((path) => readFileSync(join(SOURCE, path), 'utf8').split('\n'))
    .filter((line) => !/^\s*(\/\/|\/?\*)/.test(line))
    .join('\n');
  const others = MESSAGES.filter((message) => !(message in MISTAKES));
  expect(others.filter((message) => !patternOf(message).test(code))).toEqual([]);
});
