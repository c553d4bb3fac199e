import { buffer } from 'node:stream/consumers';
import { Busboy } from '@fastify/busboy';
import { LoadError } from '../../sandbox/sandbox.errors';
import { decodeText } from '../../storage/file/store-text';

const POLICY_FIELD = 'policy';
const MAX_PARTS = 100;
const ADVICE = 'Send one file, as in curl -F file=@tool.py.';

interface Part {
  readonly field: string;
  readonly isFile: boolean;
  readonly bytes: Buffer;
}

export interface UploadForm {
  readonly file: Buffer;
  readonly policy?: string;
}

/** The header alone does not tell: scripts put it on plain code too. */
export function isForm(body: Buffer, contentType: string): boolean {
  const [, boundary] = /^multipart\/form-data\s*;.*?boundary="?([^";]+)/i.exec(contentType) ?? [];
  return boundary !== undefined && body.includes(`--${boundary.trim()}`);
}

/** The code is the form's one file under any name, or else its one text field. */
export async function readForm(body: Buffer, contentType: string): Promise<UploadForm> {
  const parts = await readParts(body, contentType).catch((error: unknown) => {
    throw new LoadError(`The form cannot be read (${(error as Error).message}). ${ADVICE}`);
  });
  const others = parts.filter(({ field }) => field !== POLICY_FIELD);
  const files = others.filter(({ isFile }) => isFile);
  const [code, rival] = files.length > 0 ? files : others;
  if (!code) throw new LoadError(`The form holds no code. ${ADVICE}`);
  if (rival) {
    const fields = `${JSON.stringify(code.field)} and ${JSON.stringify(rival.field)}`;
    throw new LoadError(`Both of the form's fields ${fields} could be the code. ${ADVICE}`);
  }
  const policy = readPolicy(parts.filter(({ field }) => field === POLICY_FIELD));
  return { file: code.bytes, ...(policy && { policy }) };
}

function readPolicy([part, rival]: Part[]): string | undefined {
  if (rival) throw new LoadError(`The form has more than one "${POLICY_FIELD}" field. Send one.`);
  try {
    return part && decodeText(part.bytes).trim();
  } catch (error) {
    throw new LoadError(`In the policy, ${(error as Error).message}. Save it as UTF-8.`);
  }
}

function readParts(body: Buffer, contentType: string): Promise<Part[]> {
  return new Promise((resolve, reject) => {
    const parts: Promise<Part>[] = [];
    // Text fields are taken as bytes too, since `-F "code=<tool.py"` keeps the file's encoding.
    new Busboy({
      headers: { 'content-type': contentType },
      isPartAFile: () => true,
      limits: { parts: MAX_PARTS },
    })
      .on('file', (field, stream, filename) => {
        const part = buffer(stream).then((bytes) => ({ field, isFile: Boolean(filename), bytes }));
        part.catch(reject);
        parts.push(part);
      })
      .on('partsLimit', () => reject(new Error(`it has more than ${MAX_PARTS} fields`)))
      .on('error', reject)
      .on('finish', () => resolve(Promise.all(parts)))
      .end(body);
  });
}
