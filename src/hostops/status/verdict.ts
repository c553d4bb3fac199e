import { z } from 'zod';

export const statusSchema = z.enum(['available', 'unavailable', 'unknown']);

export interface Verdict {
  readonly status: z.infer<typeof statusSchema>;
  readonly detail: string;
}

export const AVAILABLE: Verdict = { status: 'available', detail: '' };
export const unavailable = (detail: string): Verdict => ({ status: 'unavailable', detail });
export const unknown = (detail: string): Verdict => ({ status: 'unknown', detail });

export function noAnswer(from: string, setting: string, seconds: number): Verdict {
  return unavailable(`No answer from ${from} within ${setting} (${seconds} s).`);
}

export function endpointOf({ hostname, port }: { hostname: string; port: number }): string {
  return hostname.includes(':') ? `[${hostname}]:${port}` : `${hostname}:${port}`;
}
