import { parseGuestMessage, toCallToolResult } from './guest-message';

const nested = (depth: number, core = '') => '['.repeat(depth) + core + ']'.repeat(depth);
const answer = (value: string) => `{"id":1,"result":{"structuredContent":${value}}}`;

it.each([
  ['a value at the depth limit', answer(nested(3)), 'result'],
  ['a value past it', answer(nested(4)), 'too deep'],
  ['one that overflows the stack', answer(nested(100_000, '12345678901234567890')), 'too deep'],
  ['an error', '{"id":1,"error":{"message":"no"}}', 'error'],
  ['a notification', '{"method":"notifications/progress"}', 'notification'],
  ['a request', '{"id":1,"method":"roots/list"}', 'request'],
  ['an error with no text', '{"id":1,"error":{"message":{}}}', 'garbage'],
  ['a result that is no object', '{"id":1,"result":[]}', 'garbage'],
  ['null', 'null', 'garbage'],
  ['text', 'hello', 'garbage'],
])('sorts %s', (_, line, kind) => {
  expect(parseGuestMessage(line, 3).kind).toBe(kind);
});

it('keeps exact integers, and drops fields that do not belong to a tool', () => {
  const result = '"content":[],"structuredContent":{"n":9007199254740993}';
  const message: any = parseGuestMessage(`{"result":{${result},"resultType":"task"}}`, 3);
  expect(JSON.stringify(toCallToolResult(message.result))).toBe(`{${result}}`);
});

it('names the place where a result is malformed', () => {
  expect(() => toCallToolResult({ content: [{ type: 'text', text: 1 }] })).toThrow('at content.0');
});
