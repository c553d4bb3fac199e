import { PassThrough } from 'node:stream';
import { setImmediate as delivered } from 'node:timers/promises';
import { SecretMask } from '../../common/secret-mask';
import { GuestOutput, splitAtTags } from './guest-output';

const callOf = (label: string): any => ({ label, context: { captureOutput: () => {} } });

function follow() {
  const streams = { stdout: new PassThrough(), stderr: new PassThrough() };
  const logged: string[] = [];
  const output = new GuestOutput('memo', streams, (line) => logged.push(line));
  return { ...streams, logged, output };
}

it('logs whole lines under the upload and the tool, with controls escaped', async () => {
  const { stdout, stderr, logged, output } = follow();
  stdout.write('load');
  stdout.write('ing\r\n');
  await delivered();
  output.beginCall(callOf('save'));
  stdout.end();
  stderr.end('\x1b[2J\r\u202e\u009b查\t询');
  await output.drained;
  expect(logged).toEqual([
    'memo/import stdout: loading',
    'memo/save stderr: \\x1b[2J\\x0d\\u202e\\x9b查\t询',
  ]);
});

it.each([
  ['lines', 'x\n'.repeat(600), 500],
  ['characters', 'x'.repeat(70_000), 1],
])('drops too many %s until the next call', async (_, flood, kept) => {
  const { stdout, stderr, logged, output } = follow();
  stdout.write(flood);
  await delivered();
  stderr.write('last words\n');
  await delivered();
  expect(logged.slice(kept)).toEqual([expect.stringContaining('is dropped')]);
  expect(output.stderrTail).toBe('last words');

  output.beginCall(callOf('next'));
  stdout.write('again\n');
  await delivered();
  expect(logged.at(-1)).toBe('memo/next stdout: again');
});

it.each([1990, 2010, 2030, 65_520])(
  'shows no part of a secret that lies across a cut, at %d',
  async (padding) => {
    const streams = { stdout: new PassThrough(), stderr: new PassThrough() };
    const logged: string[] = [];
    const secret = 'Z'.repeat(40);
    const output = new GuestOutput(
      'memo',
      streams,
      (line) => logged.push(line),
      new SecretMask([secret]),
    );
    streams.stdout.end('.'.repeat(padding) + secret);
    await delivered();
    streams.stderr.end(secret + '.'.repeat(padding));
    await output.drained;
    expect(logged.join() + output.stderrTail).not.toContain('Z');
  },
);

it.each([
  ['', [{ text: '' }]],
  ['plain \x1e', [{ text: 'plain \x1e' }]],
  ['\x1e7\x1f', [{ id: 7, text: '' }]],
  ['\x1e7\x1fone \x1e7\x1fline', [{ id: 7, text: 'one line' }]],
  ['a\x1e7\x1fb\x1e8\x1fc', [{ text: 'a' }, { id: 7, text: 'b' }, { id: 8, text: 'c' }]],
])('splits %j', (line, expected) => {
  expect(splitAtTags(line)).toEqual(expected);
});
