import { SecretMask } from './secret-mask';

const SECRET = `it's "ключ" & more`;
const PEM = '-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----';
const mask = new SecretMask([SECRET, PEM, '4711', 'text']);

it.each([
  ['as it is', SECRET],
  ['in JSON', `it's \\"ключ\\" & more`],
  ['in ASCII JSON', `it's \\"\\u043a\\u043b\\u044e\\u0447\\" & more`],
  ["in Python's repr", `it\\'s "ключ" & more`],
  ['in a URL', 'it%27s%20%22%D0%BA%D0%BB%D1%8E%D1%87%22%20%26%20more'],
  ['in base64', Buffer.from(SECRET).toString('base64').replace(/=+$/, '')],
  ['by one of its lines', 'MIIEvQIBADANBg'],
])('masks a secret %s', (_, form) => {
  expect(mask.text(`<${form}>`)).toBe('<***>');
});

it.each([
  ['k9Wp2xZ\n', 'k9Wp2xZ'],
  [' 42\r\n', '42'],
  ['a&b=c\n', 'a%26b%3Dc'],
  ['k9Wp2xZ\n', 'azlXcDJ4Wg'],
  ['ab\r\ncd\r\n', 'ab\ncd'],
  ['admin\npa"ss', 'pa\\"ss'],
])('masks the secret %j where it shows as %j', (secret, form) => {
  expect(new SecretMask([secret]).text(`<${form}>`)).toBe('<***>');
});

it("leaves alone a blank secret, and a secret's punctuation", () => {
  expect(new SecretMask([' ', '{\n"a": "long value"\n}']).text('{ }')).toBe('{ }');
});

it('masks keys and numbers, and leaves blocks well formed', () => {
  const image = { type: 'image', mimeType: 'image/png', data: 'AA4711AA' };
  expect(
    mask.result({
      content: [{ type: 'text', text: 'pin 4711' }, image],
      structuredContent: { [SECRET]: [4711, 1], data: '4711' },
    }),
  ).toEqual({
    content: [{ type: 'text', text: 'pin ***' }, image],
    structuredContent: { '***': ['***', 1], data: '***' },
  });
});
