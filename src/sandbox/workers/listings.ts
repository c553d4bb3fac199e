import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { GuestError, GuestRpcError } from '../sandbox.errors';
import type { Worker } from './worker';

const MAX_CHARACTERS = 32 * 1024 * 1024;
const METHOD_NOT_FOUND: number = ProtocolErrorCode.MethodNotFound;

/** All that a guest says it offers, unchecked. */
export type Listings = Record<'tools' | 'resources' | 'resourceTemplates' | 'prompts', unknown[]>;

type Lister = Pick<Worker, 'capabilities' | 'importStep'>;

export async function readListings(worker: Lister): Promise<Listings> {
  return {
    tools: await readPages(worker, 'tools/list', 'tools'),
    resources: await readPages(worker, 'resources/list', 'resources'),
    resourceTemplates: await readPages(worker, 'resources/templates/list', 'resourceTemplates'),
    prompts: await readPages(worker, 'prompts/list', 'prompts'),
  };
}

async function readPages(worker: Lister, method: string, key: keyof Listings): Promise<unknown[]> {
  if (!worker.capabilities[key === 'resourceTemplates' ? 'resources' : key]) return [];
  const pages: unknown[][] = [];
  const cursors = new Set<unknown>();
  let cursor: unknown;
  let characters = 0;
  do {
    cursors.add(cursor);
    const page = await worker.importStep(method, { cursor }).catch((error: unknown) => {
      if (error instanceof GuestRpcError && error.code === METHOD_NOT_FOUND) return undefined;
      throw error;
    });
    if (!page) break;
    const items = page[key];
    if (!Array.isArray(items)) throw new GuestError(`The tool's process sent no list of ${key}.`);
    pages.push(items);
    cursor = page.nextCursor;
    characters += JSON.stringify(page).length;
    if ((cursor && cursors.has(cursor)) || characters > MAX_CHARACTERS) {
      throw new GuestError(`The pages of ${method} do not end. Leave the last one's cursor out.`);
    }
  } while (cursor);
  return pages.flat();
}
