import { eventually } from '../support/eventually';
import { guideNames, readGuide, stepsOf } from './guide';
import { matchOutput } from './output';
import { runSteps, startTerminal, type Terminal } from './run-guide';

const block = (info: string, ...lines: string[]) => ['```' + info, ...lines, '```\n'].join('\n');

it.each(guideNames())('each block of %s is run, or says why not', (name) => {
  expect(() => stepsOf(readGuide(name))).not.toThrow();
});

it.each([
  [block('sh', 'ls'), 'Line 1: make this a console block'],
  [block('console skip', '$ ls'), 'skip="reason"'],
  [block('console fail', '$ ls'), 'no option "fail"'],
  [
    `Text\n\n- A list\n\n  ${block('console', '  ls').replace('\n```', '\n  ```')}`,
    'Line 5: start',
  ],
])('refuses %j', (markdown, problem) => {
  expect(() => stepsOf(markdown)).toThrow(problem);
});

it.each([
  ['a  b', 'a b\n\n', true],
  ['a … d', 'a b c d', true],
  ['a\n…\nd', 'a\nb\nc\nd', true],
  ['took 1.5 ms', 'Calling it…\ntook 20.1 ms', true],
  ['', 'a', false],
  ['a', 'a\nb', false],
  ['a … d', 'a b\nc d', false],
  ['a.c', 'abc', false],
  ['1.5 MB', '1.6 MB', false],
  ['took 1.5 ms', 'took long', false],
])('%j as the output %j is %s', (shown, printed, matches) => {
  expect(matchOutput(shown, printed) !== undefined).toBe(matches);
});

describe('following a guide', () => {
  let terminal: Terminal;
  const follow = (...blocks: string[]) => runSteps(terminal, stepsOf(blocks.join('\n')));
  beforeAll(async () => (terminal = await startTerminal()));
  afterAll(() => terminal.stop());

  it('keeps files, variables and the directory, and uses the ids that were really printed', async () => {
    await follow(
      block('text file=a/id', 'key_0123456789abcdef'),
      block('console', '$ cd a', '$ cat \\', '  id', 'key_ffffffffffffffff'),
      block('console', '$ ID=key_ffffffffffffffff'),
      block('console interrupted', '$ echo waiting; sleep 600', 'waiting'),
      block('console skip="It would end the shell."', '$ exit'),
    );
    expect((await terminal.shell.run('echo $ID')).output).toBe('key_0123456789abcdef\n');
  });

  it('ends a command that the first signal does not end', async () => {
    const job = await terminal.shell.start(`trap '' TERM; echo waiting; exec sleep 600`);
    await eventually(() => expect(job.output()).toBe('waiting\n'));
    await job.stop();
    expect(await job.isRunning()).toBe(false);
  });

  it.each([
    [block('console', '$ echo a', 'a', '$ echo b', 'c'), 'Line 4: The guide shows:\nc'],
    [block('console', '$ false | cat'), 'The exit status was 1'],
    [block('text file=/dev/null/a', 'a'), 'not a temporary file'],
    [block('console fails', '$ true'), 'The exit status was 0'],
    [block('console fails', '$ false', '$ false'), 'Line 2: The exit status was 1'],
  ])('fails on %j', async (markdown, problem) => {
    await expect(follow(markdown)).rejects.toThrow(problem);
  });
});
