import { answerId, readLine } from './server-lines';

const ANSWER = '{"jsonrpc":"2.0","id":1,"result":{}}';

it.each([
  [`${ANSWER}\r`, 'result', undefined],
  [`\ufeff${ANSWER}`, 'result', '\ufeff'],
  [`Loading...${ANSWER}`, 'result', 'Loading...'],
  ['{"jsonrpc":"2.0","id":1,"result":null}', 'unreadable', undefined],
])('finds the message in %j', (line, kind, printed) => {
  expect(readLine(line, 9)).toEqual({ message: expect.objectContaining({ kind }), printed });
});

it.each([
  'Server running on stdio',
  '{"id":1,"method":"GET","error":{"message":"a log line"}}',
  'Received: {"jsonrpc":"2.0","id":1,"method":"tools/call"}',
])('takes %j for printed text', (line) => {
  expect(readLine(line, 9)).toEqual({ printed: line });
});

it.each([
  ['{"jsonrpc": "2.0", "id": 7, "result": {', '"id":8}', 7],
  ['{"id":7,"jsonrpc":"2.0","error":{', '}}', 7],
  ['{"result":{"id":8,', '},"jsonrpc":"2.0","id":7}', 7],
  ['{"jsonrpc":"2.0","id":7,"method":"sampling/createMessage"', '}}', undefined],
  ['{"method":"sampling/createMessage"', '},"jsonrpc":"2.0","id":7}', undefined],
])('between %s and %s, finds the answer to %s', (head, tail, id) => {
  expect(answerId(head, tail)).toBe(id);
});
