import type { FastifyRequest } from 'fastify';
import type { Limits } from '../../config/limit';
import { parseJsonText } from '../../http/json-body';
import { validated } from '../../http/validation';
import type { Submission } from '../lifecycle/next-version';
import { PolicyDto } from '../policy/policy.dto';
import { readUpload } from '../read-upload';

/** The code in a request's body, with the policy from its form or its query. */
export async function sentSubmission(
  request: FastifyRequest,
  queryPolicy: string | undefined,
  limits: Limits,
): Promise<Pick<Submission, 'code' | 'policy'>> {
  const { code, policy = queryPolicy } = await readUpload(request, limits);
  return {
    code,
    policy:
      policy === undefined ? undefined : validated(PolicyDto, parseJsonText(policy, 'The policy')),
  };
}
