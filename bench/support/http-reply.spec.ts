import { parseReply } from './http-reply';

test.each([
  ['Content-Length: 5\r\n\r\nhello', 'hello'],
  [
    'transfer-encoding: chunked\r\n\r\n2\r\nhe\r\na\r\nllo\r\n0\r\n\r\n\r\n0\r\n\r\n',
    'hello\r\n0\r\n\r\n',
  ],
  ['Date: today\r\n\r\n', ''],
])('%j is a reply only once it is whole', (rest, body) => {
  const text = `HTTP/1.1 200 OK\r\n${rest}`;
  for (let length = 0; length < text.length; length++) {
    expect(parseReply(text.slice(0, length))).toBeUndefined();
  }
  expect(parseReply(text)).toMatchObject({ status: 200, body });
});
