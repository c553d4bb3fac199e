import { isSecret, readEntries, readServer, sandboxWarnings, variableValue } from './client-config';

const entriesOf = (text: string, encoding: BufferEncoding = 'utf8') =>
  Object.fromEntries(readEntries(Buffer.from(text, encoding), 'mcp.json'));

it.each([
  ['Claude and Cursor', '{"mcpServers": {"a": {"url": "u"}}}'],
  ['VS Code', '// mine\n{"inputs": [], "servers": {"a": {"url": "u", /* x */},},}'],
  ["VS Code's settings", '{"editor.tabSize": 2, "mcp": {"servers": {"a": {"url": "u"}}}}'],
  [
    'Claude Code',
    '{"projects": {"/x": {"mcpServers": {"a": {"url": "u"}}}, "/y": {"mcpServers": {"a": {"url": "u"}}}}}',
  ],
])('reads the file of %s, however it was saved', (_, text) => {
  const expected = { a: { url: 'u' } };
  expect(entriesOf(text)).toEqual(expected);
  expect(entriesOf(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(expected);
  expect(entriesOf(`\ufeff${text}`, 'utf16le')).toEqual(expected);
});

it.each([
  [
    '{"mcpServers": {\n "a": {"env": {"K": "hunter2"}} "b": {}}}',
    /^mcp\.json:2:33: This is not valid JSON \(CommaExpected\)\.$/,
  ],
  ['', 'lists no server'],
  ['[1]', 'lists no server'],
])('says what is wrong with %j', (text, message) => {
  expect(() => entriesOf(text)).toThrow(message);
});

it.each([
  ['npx -y @scope/server@1.2 --flag x', { source: 'npm:@scope/server@1.2', args: ['--flag', 'x'] }],
  ['/usr/local/bin/npx --package=pkg -- bin x', { source: 'npm:pkg', entry: 'bin', args: ['x'] }],
  ['cmd /c npx.cmd -y pkg', { source: 'npm:pkg' }],
  ['pnpm dlx pkg', { source: 'npm:pkg' }],
  ['uvx --python 3.12 pkg@latest --tz=UTC', { source: 'pypi:pkg@latest', args: ['--tz=UTC'] }],
  ['uv tool run --from pkg[cli]==1 serve', { source: 'pypi:pkg[cli]==1', entry: 'serve' }],
  [
    'uvx --from git+https://example.com/a/b run go',
    { source: 'git+https://example.com/a/b', entry: 'run', args: ['go'] },
  ],
  [
    'npx mcp-remote https://example.com/sse --header X-Key:a:b',
    { source: 'https://example.com/sse', headers: { 'X-Key': 'a:b' } },
  ],
])('takes %s', (line, expected) => {
  const [command, ...args] = line.split(' ');
  expect(readServer({ command, args })).toEqual({ ...expected, env: {} });
});

it('takes a whole command line, and values that are not strings', () => {
  expect(readServer({ command: 'npx -y pkg', env: { PORT: 80, ON: true, UNSET: null } })).toEqual({
    source: 'npm:pkg',
    env: { PORT: '80', ON: 'true' },
  });
});

it.each([
  [{ command: 'docker', args: ['run', 'image'] }, 'starts no containers'],
  [
    { command: 'C:\\Python\\python.exe', args: ['server.py'] },
    "python, is a program on the client's machine",
  ],
  [{ command: 'uvx', args: ['--with', 'extra', 'pkg'] }, 'the option --with'],
  [{ command: 'npx', args: ['-y'] }, 'no package'],
  [{ command: 'npx', args: ['./mine'] }, 'Add that as a project'],
  [{ command: 'npx', args: 'pkg' }, 'args has the wrong type'],
  [{ url: 'https://example.com', disabled: true }, 'disabled'],
  [{}, 'neither a command nor a url'],
])('gives the reason for leaving out %j', (entry, reason) => {
  expect(() => readServer(entry)).toThrow(reason);
});

it('fills in variables as the clients do', () => {
  const values = ['env:A', 'A', 'A:-x', 'B:-x', 'B:-'].map((each) =>
    variableValue(each, { A: 'a' }),
  );
  expect(values).toEqual(['a', 'a', 'a', 'x', '']);
  expect(() => variableValue('env:B', {})).toThrow('B, which is not set');
  expect(() => variableValue('command:pick', {})).toThrow('only its client knows');
});

it.each([
  ['API_KEY', 'abc', true],
  ['DATABASE_URL', 'postgresql://me:pw@db/shop', true],
  ['SLACK_WEBHOOK_PATH', '/services/T0/B0/abcdef', true],
  ['TOKEN_FILE', '/run/token', true],
  ['USE_AUTH', 'true', false],
  ['DEBUG', '1', false],
  ['NODE_ENV', 'production', false],
  ['AWS_REGION', 'us-east-1', false],
  ['MEMORY_FILE_PATH', '/data/memory.jsonl', false],
  ['Accept', 'application/json', false],
])('decides whether %s=%s is a secret', (name, value, expected) => {
  expect(isSecret(name, value)).toBe(expected);
});

it('warns of paths that the sandbox lacks, and of keys among the arguments', () => {
  const args = '--db ~/a.db --root=C:\\docs /data/b /mnt/in/c /mcp --api-key hunter2 --no-token -v';
  const warnings = sandboxWarnings(args.split(' '), { DATA_DIR: '/Users/me' }, ['/mnt/in']);
  expect(warnings.map((each) => each.split(' is ')[0])).toEqual([
    '~/a.db',
    'C:\\docs',
    '/Users/me',
    'The value of --api-key',
  ]);
});
