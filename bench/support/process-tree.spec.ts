import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startsProcess } from './process-tree';

it.each([
  ['a builtin', 'echo', false],
  ['a child that has ended', '/bin/true; echo', true],
  ['a child that still runs', "sh -c 'echo; read line'", true],
])('tells whether %s started a process', async (_case, command, expected) => {
  const shell = spawn('sh');
  const send = (line: string) => {
    shell.stdin.write(`${line}\n`);
    return once(shell.stdout, 'data');
  };
  await send('echo');
  expect(await startsProcess(shell.pid!, () => send(command))).toBe(expected);
  shell.stdin.end();
});
