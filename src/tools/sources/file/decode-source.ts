import { archiveFormat } from '../../../common/archive-format';
import { PYTHON_TYPE } from '../../../common/rest-client';
import { decodeBytes, findInvalidBytes, positionIn } from '../../../common/text';
import { LoadError } from '../../../sandbox/sandbox.errors';

const CURL_ADVICE = 'Send the file with curl --data-binary @tool.py.';

/** PEP 263: a comment on one of the first two lines. */
const DECLARED_CODING = /^(?:.*(?:\r\n?|\n))??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)/;
const CHARSET_PARAMETER = /;\s*charset="?([-\w.]+)/i;

/** Python's names for encodings that the Encoding Standard spells otherwise. */
const PYTHON_NAMES: Record<string, string> = {
  'latin-1': 'latin1',
  cp932: 'shift_jis',
  cp936: 'gbk',
  cp949: 'euc-kr',
  cp950: 'big5',
};

/** The first charset that decodes the bytes. UTF-8 is tried first, since a coding line is often stale. */
function charsetOf(bytes: Buffer, contentType: string): string | undefined {
  const coding = DECLARED_CODING.exec(bytes.toString('latin1', 0, 1024))?.[1];
  return ['utf-8', coding, CHARSET_PARAMETER.exec(contentType)?.[1]]
    .map((name = 'utf-8') => name.toLowerCase().replaceAll('_', '-'))
    .map((name) => PYTHON_NAMES[name] ?? name)
    .find((name) => !findInvalidBytes(bytes, name));
}

function contentMistake(code: string): string | undefined {
  if (!code.trim()) return 'The file is empty.';
  if (!code.includes('\0')) return undefined;
  const { line } = positionIn(code, code.indexOf('\0'));
  return `Line ${line} has zero bytes: the file is binary, UTF-32 or partly UTF-16. Save it as UTF-8.`;
}

function sendingMistake(code: string): string | undefined {
  const text = code.trim();
  if (!text) return 'The body is empty.';
  if (/^\S+\.py$/.test(text)) return 'The body is the name of a file, not its code.';
  if (text.includes('\0')) return contentMistake(code);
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
  // A client that sets Python's content type has sent the file correctly, and needs no advice about curl.
  const isLabelled = contentType.startsWith(PYTHON_TYPE);
  if (archiveFormat(bytes)) {
    const advice = isLabelled
      ? 'Add it as a project.'
      : 'Add it with mcp-box add, or send it to POST /api/v1/archives and the answer to PUT /api/v1/tools/NAME/source.';
    throw new LoadError(`This is an archive, not a Python file. ${advice}`);
  }
  const charset = charsetOf(bytes, contentType);
  const invalid = findInvalidBytes(bytes, charset);
  if (invalid) {
    throw new LoadError(
      `Line ${invalid.line} is not UTF-8, nor in an encoding that the file declares. ` +
        'Save the file as UTF-8, or start it with a line such as "# coding: gbk".',
    );
  }
  const code = decodeBytes(bytes, charset);
  const mistake = isLabelled ? contentMistake(code) : sendingMistake(code);
  if (mistake) throw new LoadError(isLabelled ? mistake : `${mistake} ${CURL_ADVICE}`);
  return code;
}
