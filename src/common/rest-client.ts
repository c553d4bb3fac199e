// What the command line and the console, both clients of the REST API, have in common.

/** The most items that the server puts in one page. */
export const MAX_PAGE = 1000;

/** The content type of a Python file. */
export const PYTHON_TYPE = 'text/x-python';

export interface Page<Item> {
  readonly items: Item[];
  readonly total?: number;
  readonly next_cursor: string | null;
}

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** The server's refusal of a request. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The line of an uploaded file that the error is about. */
    readonly line?: number,
    /** The whole answer. */
    readonly body?: Readonly<Record<string, unknown>>,
  ) {
    super(message);
  }
}

/** A path in which each interpolated name is one segment, whatever it holds. */
export function path(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** The items of a list, over as many pages as it takes. */
export async function allItems<Item>(
  readPage: (query: { limit: number; cursor?: string }) => Promise<Page<Item>>,
  most = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await readPage({ limit: Math.min(MAX_PAGE, most - items.length), cursor });
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined && items.length < most);
  return items;
}

/** The event-stream comments that say that the source has become unavailable, or available again. */
export const STREAM_STALLED = ': stalled';
export const STREAM_RESUMED = ': resumed';
