import { AsyncTools } from './async-tools';

it.each([
  ['a tool that has not run', false, [], false],
  ['one whose code names a blocking call', true, [], true],
  ['that one, after a call that did not block', true, [0.1], false],
  ['one short pause among quick calls', false, [0.1, 30, 0.1], false],
  ['one call that blocked for long', false, [200], true],
  ['calls that all block a little', false, Array(30).fill(10), true],
  ['a tool that blocked once, long ago', false, [60_000, ...Array(20).fill(0.1)], false],
])('judges %s', (_, mayBlock, blockedMs, expected) => {
  const tools = new AsyncTools();
  tools.declare({ tool: mayBlock });
  for (const ms of blockedMs) tools.observe('tool', ms);
  expect(tools.blocks('tool')).toBe(expected);
});
