import { z } from 'zod';
import { OUTCOMES } from './finished-call';

const common = {
  id: z.string(),
  time: z.string(),
  caller: z.string(),
  caller_name: z.string().optional(),
  version: z.int().optional(),
};

export const callEntry = z.object({
  ...common,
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

export const auditEntry = z.object({
  ...common,
  action: z.string(),
  target: z.string(),
  details: z.record(z.string(), z.unknown()).optional(),
});

export const callStats = z.object({
  interval_seconds: z.int(),
  intervals: z.array(
    z.object({
      time: z.string(),
      calls: z.int(),
      errors: z.int(),
      p50_ms: z.number().nullable(),
      p95_ms: z.number().nullable(),
    }),
  ),
  complete: z
    .boolean()
    .describe('False where there were too many calls to read, and the oldest are left out'),
});

export type CallEntry = z.output<typeof callEntry>;
export type AuditEntry = z.output<typeof auditEntry>;
export type CallStats = z.output<typeof callStats>;
