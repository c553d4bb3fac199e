import fc from 'fast-check';
import { isForm, readForm } from './upload-body';

const TYPE = 'multipart/form-data; boundary=edge';
const file = (text) => new Blob([text]);

async function read(...fields) {
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  const sent = new Response(form);
  return readForm(Buffer.from(await sent.arrayBuffer()), sent.headers.get('content-type')!);
}

it('takes the bytes of the one file, under any name', async () => {
  const names = fc.constantFrom('file', 'a b', '文件');
  const property = fc.asyncProperty(names, fc.uint8Array(), async (name, bytes) => {
    const form = await read(['submit', 'Go'], [name, file(bytes)]);
    expect(form).toEqual({ file: Buffer.from(bytes) });
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

it.each([
  ['{"a":"é"}', '{"a":"é"}'],
  [file(Buffer.from('\ufeff{}\r\n', 'utf16le')), '{}'],
  ['', undefined],
])('reads the policy %j beside code in a text field', async (sent, policy) => {
  expect(await read(['policy', sent], ['code', 'x'])).toEqual({ file: Buffer.from('x'), policy });
});

it('refuses a form with no code, with two files, or cut short', async () => {
  await expect(read(['policy', '{}'])).rejects.toThrow('holds no code');
  await expect(read(['a', file('x')], ['b', file('y')])).rejects.toThrow('"a" and "b"');
  const whole = '--edge\r\nContent-Disposition: form-data; name="a"\r\n\r\nx = 1\r\n--edge--';
  for (let end = '--edge'.length; end < whole.length - '--'.length; end++) {
    await expect(readForm(Buffer.from(whole.slice(0, end)), TYPE)).rejects.toThrow('The form');
  }
});

it("takes plain code under a form's content type for code", () => {
  expect(isForm(Buffer.from('x = 1'), TYPE)).toBe(false);
});
