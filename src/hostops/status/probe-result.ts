import { z } from 'zod';
import { type FailureCause, failureCauseSchema } from '../ssh/ssh-failure';

export const statusSchema = z.enum(['available', 'unavailable', 'unknown']);

export const probeResultSchema = z.object({
  status: statusSchema,
  detail: z.string(),
  cause: failureCauseSchema.optional(),
  at_jump: z.boolean().optional().describe('Whether the cause lies with a jump host'),
});

export type ProbeResult = Readonly<z.output<typeof probeResultSchema>>;

export const AVAILABLE: ProbeResult = { status: 'available', detail: '' };
export const unknown = (detail: string): ProbeResult => ({ status: 'unknown', detail });

export function unavailable(detail: string, cause?: FailureCause): ProbeResult {
  return { status: 'unavailable', detail, cause };
}

export function noAnswer(from: string, setting: string, seconds: number): ProbeResult {
  return unavailable(`No answer from ${from} within ${setting} (${seconds} s).`, 'timeout');
}
