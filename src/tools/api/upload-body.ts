import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { BodyInterceptor, parseJsonText, readBody } from '../../http/body';
import { validated } from '../../http/validation';
import type { Submission } from '../lifecycle/next-version';
import { PolicyDto } from '../policy/policy.dto';
import { decodeSource } from '../sources/file/decode-source';
import { isForm, readForm } from './upload-form';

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
    const tooLarge = `The upload is too large (${quoteLimit(limits, 'uploadBytes')}).`;
    const bytes = await readBody(request, limits.uploadBytes, tooLarge);
    return { bytes, contentType: request.headers['content-type'] ?? '' };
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
  return {
    code: decodeSource(file, contentType),
    policy:
      policy === undefined ? undefined : validated(PolicyDto, parseJsonText(policy, 'The policy')),
  };
}
