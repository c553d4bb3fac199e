import { z } from 'zod';
import { storedLlmsSource } from '../../storage/records/server-state.repository';
import type { Entry } from '../text/index-parser';

export const sourceSchema = storedLlmsSource;

export const sourceStatusSchema = z.object({
  state: z.enum(['ok', 'unavailable', 'stub']),
  detail: z.string(),
});

export type Source = z.output<typeof sourceSchema>;
export type SourceStatus = z.output<typeof sourceStatusSchema>;
export type SourceAddress = Pick<Source, 'domain' | 'index'>;

export const FULL_TEXT = 'llms-full.txt';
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

export function isFullText(url: string): boolean {
  const name = url
    .replace(/[?#].*/, '')
    .replace(/%([2-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return name.toLowerCase().replace(/\/$/, '').endsWith(`/${FULL_TEXT}`);
}

/** The one that the index links, else its sibling. */
export function fullTextUrl(indexUrl: string, entries: readonly Entry[]): string {
  const sibling = new URL(FULL_TEXT, indexUrl).href;
  const linked = entries.map((entry) => entry.url).filter(isFullText);
  return (linked.includes(sibling) ? sibling : (linked[0] ?? sibling)).replace(/#.*/, '');
}
