// `JSON.rawJSON`, and the source text in a reviver of `JSON.parse`, on every Node that is supported.
import { randomUUID } from 'node:crypto';
import { setFlagsFromString } from 'node:v8';

export interface RawNumber {
  readonly rawJSON: string;
}

interface RawJsonSupport {
  readonly rawJSON: (text: string) => RawNumber;
  readonly isRawJSON: (value: unknown) => value is RawNumber;
}

/** Node 20 garbles a short raw value that follows a character beyond Latin-1. */
function isSound({ rawJSON }: Partial<RawJsonSupport>): boolean {
  return rawJSON !== undefined && JSON.stringify(['€', rawJSON('1.0')]) === '["€",1.0]';
}

/** Wraps the global `JSON.stringify`, since Fastify and the MCP SDK call that themselves. */
function polyfill(): RawJsonSupport {
  setFlagsFromString('--harmony-json-parse-with-source');
  // Nobody can guess it, so no string can pass for a number.
  const mark = randomUUID();
  const marked = new RegExp(`"${mark}([^"]+)"`, 'g');
  let written = 0;

  class Raw implements RawNumber {
    constructor(readonly rawJSON: string) {}

    toJSON(): string {
      written++;
      return mark + this.rawJSON;
    }
  }

  const { stringify } = JSON;
  JSON.stringify = ((...args: Parameters<typeof stringify>) => {
    const before = written;
    const text = stringify(...args);
    return written === before ? text : text.replace(marked, '$1');
  }) as typeof stringify;
  return { rawJSON: (text) => new Raw(text), isRawJSON: (value) => value instanceof Raw };
}

const native = JSON as Partial<RawJsonSupport>;

export const { rawJSON, isRawJSON } = isSound(native) ? (native as RawJsonSupport) : polyfill();
