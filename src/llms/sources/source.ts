import { z } from 'zod';
import { storedLlmsSource } from '../../storage/records/server-state.repository';
import { FULL_TEXT } from '../text/full-text-url';

export const sourceSchema = storedLlmsSource;

export const sourceStatusSchema = z.object({
  state: z.enum(['ok', 'unavailable', 'stub']),
  detail: z.string(),
});

export type Source = z.output<typeof sourceSchema>;
export type SourceStatus = z.output<typeof sourceStatusSchema>;
export type SourceAddress = Pick<Source, 'domain' | 'index'>;

export const SIBLINGS = [
  FULL_TEXT,
  'llms-small.txt',
  'llms-medium.txt',
  'llms-ctx.txt',
  'llms-ctx-full.txt',
];

/** What a name such as `zod.dev`, or the URL of an index, stands for. */
export function addressOf(name: string): SourceAddress {
  const text = name.trim().replace(/(?<!\/)\/+$/, '');
  const url = text.includes('://') ? text : `https://${text}`;
  const index = url.endsWith('.txt') ? url : `${url}/llms.txt`;
  const normal = URL.canParse(index) ? new URL(index).href : index;
  return { domain: normal.replace(/^https:\/\/|\/llms\.txt$/g, ''), index: normal };
}
