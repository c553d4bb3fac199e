import fc from 'fast-check';
import { WrapperStream } from './wrapper-stream';

it('masks the password and takes out the reports, wherever the chunks are cut', () => {
  const text = (minLength: number) => fc.string({ unit: fc.constantFrom(...'ab城'), minLength });
  const property = fc.property(
    text(1),
    fc.array(text(0)),
    fc.integer({ min: 1, max: 9 }),
    (secret, parts, size) => {
      const printed = parts.join(secret);
      const bytes = Buffer.from(`banner\n@mark started 7\n${printed}@mark exit 0\n`);
      const [reports, output]: [string[], Buffer[]] = [[], []];
      const onReport = (kind: string, detail: string) => reports.push(`${kind}:${detail}`);
      const stream = new WrapperStream('@mark', secret, onReport, (chunk) => output.push(chunk));
      for (let at = 0; at < bytes.length; at += size) stream.push(bytes.subarray(at, at + size));
      stream.flush();
      expect(Buffer.concat(output).toString()).toBe(printed.replaceAll(secret, '***'));
      expect(reports).toEqual(['started:7', 'exit:0']);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it.each([
  ['] Password: ***\b \b\b \b\b \b\n* a', '] Password: \n* a'],
  ['2 * 3', '2 * 3'],
])('takes only the feedback for a password out of %j', (printed, shown) => {
  let output = '';
  const stream = new WrapperStream(
    '@mark',
    undefined,
    () => stream.hideFeedback(),
    (chunk) => (output += chunk),
  );
  for (const byte of Buffer.from(`@mark started\n${printed}`)) stream.push(Buffer.of(byte));
  stream.flush();
  expect(output).toBe(shown);
});
