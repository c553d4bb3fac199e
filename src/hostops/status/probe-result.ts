import { z } from 'zod';

export const statusSchema = z.enum(['available', 'unavailable', 'unknown']);

export interface ProbeResult {
  readonly status: z.infer<typeof statusSchema>;
  readonly detail: string;
}

export const AVAILABLE: ProbeResult = { status: 'available', detail: '' };
export const unavailable = (detail: string): ProbeResult => ({ status: 'unavailable', detail });
export const unknown = (detail: string): ProbeResult => ({ status: 'unknown', detail });

export function noAnswer(from: string, setting: string, seconds: number): ProbeResult {
  return unavailable(`No answer from ${from} within ${setting} (${seconds} s).`);
}
