import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { GuestError, GuestRpcError } from '../sandbox.errors';

const MAX_CHARACTERS = 32 * 1024 * 1024;
const METHOD_NOT_FOUND: number = ProtocolErrorCode.MethodNotFound;

/** All that a guest says it offers, unchecked. */
export type Listings = Record<'tools' | 'resources' | 'resourceTemplates' | 'prompts', unknown[]>;

const METHODS = {
  tools: 'tools/list',
  resources: 'resources/list',
  resourceTemplates: 'resources/templates/list',
  prompts: 'prompts/list',
};

/** What is needed of a worker to read its lists. */
export interface Lister {
  readonly capabilities: Record<string, unknown>;
  importStep(method: string, params: object): Promise<Record<string, unknown>>;
}

export async function readListings(
  worker: Lister,
  read = (key: keyof Listings): Promise<unknown[]> => readPages(worker, key),
): Promise<Listings> {
  return {
    tools: await read('tools'),
    resources: await read('resources'),
    resourceTemplates: await read('resourceTemplates'),
    prompts: await read('prompts'),
  };
}

export async function readPages(worker: Lister, key: keyof Listings): Promise<unknown[]> {
  const method = METHODS[key];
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
      throw new GuestError(
        `${method} returns pages without end. Omit nextCursor on the last page.`,
      );
    }
  } while (cursor);
  return pages.flat();
}
