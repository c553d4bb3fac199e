import type { Tool } from '@modelcontextprotocol/server';
import { changesBetween, describeChanges } from './changes';

const tool = (name: string, rest?: Partial<Tool>): Tool => ({
  name,
  inputSchema: { type: 'object' },
  ...rest,
});
const readme = { uri: 'a://readme', name: 'readme' };
const pinned = { tools: [tool('a'), tool('b')], resources: [readme] };

test.each([
  [{ tools: [tool('b'), tool('a', { title: undefined })] }, ''],
  [{ resources: [{ ...readme, size: 9 }] }, ''],
  [
    { tools: [tool('a', { annotations: { readOnlyHint: true } })] },
    'changed the tool "a" (annotations) and removed the tool "b"',
  ],
  [{ prompts: [{ name: 'p' }] }, 'added the prompt "p"'],
  [{ tools: [...'abcdefghijklmn'].map((name) => tool(name)) }, /"l", and made 2 more changes$/],
])('%j', (now, expected) => {
  const described = describeChanges(changesBetween(pinned, { ...pinned, ...now }));
  expect(described).toEqual(
    expected instanceof RegExp ? expect.stringMatching(expected) : expected,
  );
});
