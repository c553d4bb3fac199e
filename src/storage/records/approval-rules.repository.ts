import { z } from 'zod';
import { RecordRepository } from './record.repository';

export const approvalRule = z.object({
  tools: z.array(z.string()),
  hosts: z
    .array(z.string())
    .optional()
    .describe('If absent, the rule covers every call of those tools'),
  roles: z.array(z.string()).optional().describe('Only for callers who have one of these'),
  exempt_roles: z.array(z.string()).optional(),
  expires_in: z.number().optional().describe('Seconds that a call waits for approval'),
  applied: z.literal(true).optional().describe('It was added by `apply`'),
});

export type ApprovalRule = z.output<typeof approvalRule>;

/** By name. */
export abstract class ApprovalRulesRepository extends RecordRepository<ApprovalRule> {
  static readonly kind = 'approval-rules';
  static readonly schema = approvalRule;
}
