import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Busboy } from '@fastify/busboy';
import { Injectable } from '@nestjs/common';
import { PYTHON_TYPE } from '../../common/rest-client';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { BodyInterceptor, parseJsonText, readBody } from '../../http/body';
import { validated } from '../../http/validation';
import { LoadError } from '../../sandbox/sandbox.errors';
import { decodeText } from '../../storage/file/store-text';
import type { Submission } from '../lifecycle/next-version';
import { PolicyDto } from '../policy/policy.dto';
import { decodeSource } from '../sources/file/decode-source';

/** A Python file, or a form that holds one. */
export interface UploadBody {
  readonly bytes: Buffer;
  readonly contentType: string;
}

@Injectable()
export class UploadInterceptor extends BodyInterceptor {
  constructor(private readonly settings: Settings) {
    super();
  }

  protected async parse(request: IncomingMessage): Promise<UploadBody> {
    const { limits } = this.settings;
    const contentType = request.headers['content-type'] ?? '';
    const mayBeArchive = request.url?.startsWith('/api/') && !contentType.startsWith(PYTHON_TYPE);
    const advice = mayBeArchive ? ' An archive goes to POST /api/v1/archives.' : '';
    const tooLarge = `The upload is too large (${quoteLimit(limits, 'uploadBytes')}).${advice}`;
    const bytes = await readBody(request, limits.uploadBytes, tooLarge);
    return { bytes, contentType };
  }
}

/**
 * The code, with the policy from the form or else the query. It is not a pipe, since
 * /add_mcp_tool reports a file that cannot be Python under HTTP 200.
 */
export async function parseUpload(
  { bytes, contentType }: UploadBody,
  queryPolicy?: string,
): Promise<Pick<Submission, 'code' | 'policy'>> {
  const { file, policy = queryPolicy } = isForm(bytes, contentType)
    ? await readForm(bytes, contentType)
    : { file: bytes };
  const code = decodeSource(file, contentType);
  if (policy === undefined) return { code };
  return { code, policy: validated(PolicyDto, parseJsonText(policy, 'The policy')) };
}

const POLICY_FIELD = 'policy';
const MAX_PARTS = 100;
const ADVICE = 'Send one file, as in curl -F file=@tool.py.';

interface Part {
  readonly field: string;
  readonly isFile: boolean;
  readonly bytes: Buffer;
}

/** The header alone is not enough, since scripts also send it with plain code. */
export function isForm(body: Buffer, contentType: string): boolean {
  const [, boundary] = /^multipart\/form-data\s*;.*?boundary="?([^";]+)/i.exec(contentType) ?? [];
  return boundary !== undefined && body.includes(`--${boundary.trim()}`);
}

/** The code is the form's one file under any name, or else its one text field. */
export async function readForm(
  body: Buffer,
  contentType: string,
): Promise<{ file: Buffer; policy?: string }> {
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
