import { FrameReader } from './frames';

const line = (number: number, kind: string, value?: unknown) =>
  `box:${JSON.stringify({ number, kind, value })}\n`;

it('reads frames however they are split, and skips other output', () => {
  const reader = new FrameReader();
  const text = `${line(0, 'stdout', 'aGk=')}a start-up script\n${line(1, 'returned', 'busy')}`;
  expect([...text].flatMap((character) => reader.read(character))).toEqual([
    { kind: 'stdout', value: Buffer.from('hi') },
    { kind: 'returned', value: 'busy' },
  ]);
});

it.each([
  ['a gap', line(0, 'closed') + line(2, 'closed'), 'lost'],
  ['an unknown kind', line(0, 'other'), 'garbled'],
  ['a flood', 'x'.repeat(9 * 1024 * 1024), 'too much'],
])('refuses %s', (_, text, message) => {
  expect(() => new FrameReader().read(text)).toThrow(message);
});
