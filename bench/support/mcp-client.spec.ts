import { resultText } from './mcp-client';

const content = [{ type: 'text', text: '3' }];
const success = JSON.stringify({ id: 1, result: { content } });

test.each([success, `: ping\n\nevent: message\r\ndata: ${success}\r\n\r\n`])('reads %j', (body) => {
  expect(resultText({ status: 200, head: '', body }, 1)).toBe('3');
});

test.each([
  [500, success],
  [200, ''],
  [200, JSON.stringify({ id: 2, result: { content } })],
  [200, JSON.stringify({ id: 1, result: { content, isError: true } })],
  [200, JSON.stringify({ id: 1, error: { code: -32602 } })],
])('refuses %i %s', (status, body) => {
  expect(() => resultText({ status, head: '', body }, 1)).toThrow(`answered with ${status}`);
});
