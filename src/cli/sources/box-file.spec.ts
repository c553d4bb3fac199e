import { BoxFile } from './box-file';

const read = (text: string, encoding: BufferEncoding = 'utf8') =>
  new BoxFile('box.yaml', Buffer.from(text, encoding));

const TEXT = `# Ours
x-closed: &closed { network: none }
uploads:
  env: { source: ./env, policy: { <<: *closed, timeout: 5 } }
  time:
    source: pypi:time
    args: [--python, 3.10, 007, true]
    policy:
      env: { PORT: 80 }
      workers: 2
  2024: ./old.py
`;

it.each([
  ['as it is', TEXT, 'utf8'],
  ['with a BOM and CRLF', `\ufeff${TEXT.replaceAll('\n', '\r\n')}`, 'utf8'],
  ['as UTF-16', `\ufeff${TEXT}`, 'utf16le'],
] as const)('reads a file %s, and keeps arguments as they are written', (_, text, encoding) => {
  expect(Object.fromEntries(read(text, encoding).uploads)).toEqual({
    env: { source: './env', policy: { network: 'none', timeout: 5 } },
    time: {
      source: 'pypi:time',
      args: ['--python', '3.10', '007', 'true'],
      policy: { env: { PORT: '80' }, workers: 2 },
    },
    2024: { source: './old.py' },
  });
});

it.each([
  ['', 'box.yaml:1: Expected "uploads:"'],
  ['\nupload:\n  a: x', 'box.yaml:2: Expected "uploads:"'],
  ['uploads:\n  - a', 'box.yaml:1: Expected the uploads by name'],
  ['uploads:\n  a: x\n  a: y', 'box.yaml:3: Map keys must be unique'],
  ['uploads:\n  a:\n    source: x\n    polcy: {}', 'box.yaml:4: There is no field "polcy"'],
  ['uploads:\n  a: x\n  b: {}', 'box.yaml:3: b needs a source'],
  ['uploads:\n  a: x\n\tb: y', 'box.yaml:3:'],
  ['uploads:\n  a: x\n  b: *nowhere', 'box.yaml:3: Unresolved alias'],
])('names the line of the mistake in %j', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

it.each([
  ['It cannot be installed.', 5],
  ['source must be pypi:NAME', 6],
  ['args must be an array.', 7],
  ['policy: workers must not be less than 1.', 10],
  ['policy: There is no field "env".', 9],
])("finds the line of the server's %j", (error, line) => {
  expect(read(TEXT).problem('time', error)).toBe(`box.yaml:${line}: time: ${error}`);
});
