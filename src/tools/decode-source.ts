import { unicodeEncodingOf } from '../common/unicode-encoding';
import { LoadError } from '../sandbox/sandbox.errors';

/** PEP 263: a comment on one of the first two lines. */
const DECLARED_CODING = /^(?:.*(?:\r\n?|\n))??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)/;
const CHARSET_PARAMETER = /;\s*charset="?([-\w.]+)/i;

/** Python's names for encodings that the Encoding Standard spells otherwise. */
const PYTHON_NAMES: Record<string, string> = {
  'utf-8-sig': 'utf-8',
  'latin-1': 'latin1',
  cp932: 'shift_jis',
  cp936: 'gbk',
  cp949: 'euc-kr',
  cp950: 'big5',
};

function decode(bytes: Buffer, encoding: string): string | undefined {
  const name = encoding.toLowerCase().replaceAll('_', '-');
  try {
    return new TextDecoder(PYTHON_NAMES[name] ?? name, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function firstLineThatIsNotUtf8(bytes: Buffer): number {
  const lines = bytes.toString('latin1').split(/\r\n?|\n/);
  return lines.findIndex((line) => decode(Buffer.from(line, 'latin1'), 'utf-8') === undefined) + 1;
}

function sendingMistake(code: string): string | undefined {
  const text = code.trim();
  if (!text) return 'The body is empty.';
  if (/^\S+\.py$/.test(text)) return 'The body is the name of a file, not its code.';
  if (text.includes('\0')) {
    const line = code.split(/\r\n?|\n/).findIndex((each) => each.includes('\0')) + 1;
    return `Line ${line} has zero bytes: the file is binary, UTF-32 or partly UTF-16. Save it as UTF-8.`;
  }
  if (/^--.+\r?\ncontent-disposition: *form-data/i.test(text)) {
    return 'The body is a form, but the Content-Type header does not give its boundary.';
  }
  // A decorator and its function cannot share a line.
  const decorator = text.search(/@\w+\.tool/);
  if (!/[\r\n]/.test(text) && decorator >= 0 && text.includes('def ', decorator)) {
    return 'The code has lost its line breaks, which is what curl -d does.';
  }
  return undefined;
}

/** The text of an uploaded file, in whatever encoding its editor saved it. */
export function decodeSource(bytes: Buffer, contentType = ''): string {
  // Valid UTF-8 is hardly ever anything else, while declarations outlive a file's conversion.
  const encodings = [
    unicodeEncodingOf(bytes),
    DECLARED_CODING.exec(bytes.toString('latin1', 0, 1024))?.[1],
    CHARSET_PARAMETER.exec(contentType)?.[1],
  ];
  for (const encoding of encodings) {
    const code = encoding === undefined ? undefined : decode(bytes, encoding);
    if (code === undefined) continue;
    const mistake = sendingMistake(code);
    if (!mistake) return code;
    throw new LoadError(`${mistake} Send the file with curl --data-binary @tool.py.`);
  }
  throw new LoadError(
    `Line ${firstLineThatIsNotUtf8(bytes)} is not UTF-8, nor in an encoding that the file declares. ` +
      'Save the file as UTF-8, or start it with a line such as "# coding: gbk".',
  );
}
