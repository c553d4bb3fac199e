import type { FastifyRequest } from 'fastify';
import { type Limits, quoteLimit } from '../config/limit';
import { readBody } from '../http/read-body';
import { decodeSource } from './sources/file/decode-source';
import { isForm, readForm } from './upload-form';

export interface SentUpload {
  readonly code: string;
  /** The text of the form field `policy`, where the request is a form that has one. */
  readonly policy?: string;
}

/** The file in a request's body. Rejects with `LoadError` where that cannot be Python. */
export async function readUpload(
  { raw, headers }: FastifyRequest,
  limits: Limits,
): Promise<SentUpload> {
  const tooLarge = `The upload is too large (${quoteLimit(limits, 'uploadBytes')}).`;
  const body = await readBody(raw, limits.uploadBytes, tooLarge);
  const contentType = headers['content-type'] ?? '';
  if (!isForm(body, contentType)) return { code: decodeSource(body, contentType) };
  const { file, ...fields } = await readForm(body, contentType);
  return { code: decodeSource(file, contentType), ...fields };
}
