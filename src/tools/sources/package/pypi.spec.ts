import { chooseCommand } from './pypi-command';
import { parsePypiName } from './pypi-registry';

it.each([
  ['MCP_Server.Time', 'mcp-server-time', undefined],
  ['time@latest', 'time', undefined],
  ['time@1.2', 'time', '==1.2'],
  ['time == 1.2', 'time', '==1.2'],
  ['time[b, a]>=1,<2', 'time[a,b]', '<2,>=1'],
  ['time[cli]@2025.1.1', 'time[cli]', '==2025.1.1'],
])('reads %j', (text, name, version) => {
  expect(parsePypiName(text)).toEqual({ name, version });
});

it.each([
  ['', 'name a package'],
  ['time@next', 'name a package'],
  ['time @ https://example.com/time.whl', 'name a package'],
  ['time; os_name == "nt"', 'name a package'],
  ['--index-url', 'installer option'],
  ['time --local-timezone UTC', 'not valid'],
  ['mcp-box', 'not a published server'],
])('refuses %j', (text, reason) => {
  expect(() => parsePypiName(text)).toThrow(reason);
});

const choose = (scripts: string[], mainModules: string[], entry?: string) => {
  const environment = { allScripts: [...scripts, 'uvicorn'], allModules: ['my_server'] };
  return chooseCommand({ name: 'my-server', scripts, mainModules, ...environment }, entry);
};

it.each([
  [['other', 'my_server'], [], undefined, 'my_server'],
  [['serve'], ['my_server'], undefined, 'serve'],
  [[], ['my_server'], undefined, 'python -I -m my_server'],
  [['a', 'b'], [], 'b', 'b'],
  [['a'], [], 'uvicorn', 'uvicorn'],
  [['a'], [], 'my_server.stdio', 'python -I -m my_server.stdio'],
])('among %j and %j, with the entry %j, runs %s', (scripts, modules, entry, command) => {
  expect(choose(scripts, modules, entry).join(' ')).toBe(command);
});

it.each([
  [['a', 'b'], undefined, 'has several commands. Choose one as the entry: a, b.'],
  [[], undefined, 'has no command.'],
  [['a'], '/bin/sh', 'no command or module named "/bin/sh"'],
])('among %j, with the entry %j, runs nothing', (scripts, entry, reason) => {
  expect(() => choose(scripts, [], entry)).toThrow(reason);
});
