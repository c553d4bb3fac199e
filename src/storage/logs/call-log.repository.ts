import { z } from 'zod';
import { logEntry, LogRepository } from './log.repository';

export const OUTCOMES = ['ok', 'error', 'cancelled', 'refused'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const callEntry = logEntry.extend({
  call_id: z.string(),
  parent_id: z.string().optional().describe('The call_id of the call that made this one'),
  tool: z.string(),
  upload: z.string().optional(),
  outcome: z.enum(OUTCOMES),
  duration_ms: z.number(),
  arguments: z.unknown(),
  error: z.string().optional(),
  output: z.string().optional().describe('What it printed'),
});
export type CallEntry = z.output<typeof callEntry>;

export abstract class CallLogRepository extends LogRepository<CallEntry> {}
