import { randomUUID } from 'node:crypto';
import { createReadStream, openSync, fstatSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { JSON_FIELD, safeFileName, UNKNOWN_TYPE } from '../../common/file-values';
import { cannotRead, STANDARD_STREAM, userPath } from '../invocation';

/** An argument that is to be read from this machine. */
export class LocalFile {
  constructor(readonly path: string) {}
}

interface Part {
  readonly head: string;
  readonly content: Iterable<Buffer> | AsyncIterable<Buffer>;
  /** Unknown for a pipe. */
  readonly size?: number;
}

/** A call's arguments as a form that streams its files. `FormData` would read ahead without limit. */
export class FormBody {
  private readonly boundary = randomUUID();
  private readonly end = `--${this.boundary}--\r\n`;
  private readonly parts: Part[];

  /** Opens the files, and throws for one that cannot be read. */
  constructor(args: Record<string, unknown>) {
    const entries = Object.entries(args);
    const plain = Object.fromEntries(entries.filter(([, value]) => !hasLocalFile(value)));
    const withFiles = entries
      .filter(([, value]) => hasLocalFile(value))
      .flatMap(([field, value]) => [value].flat().map((item) => this.partOf(field, item)));
    this.parts = [this.partOf(JSON_FIELD, plain), ...withFiles];
  }

  get headers(): OutgoingHttpHeaders {
    const length = this.parts.reduce(
      (sum, { head, size = NaN }) => sum + Buffer.byteLength(head) + size + 2,
      this.end.length,
    );
    return {
      'Content-Type': `multipart/form-data; boundary=${this.boundary}`,
      // A server that refuses early would otherwise hang up, and its reason would be lost.
      Connection: 'keep-alive',
      ...(!Number.isNaN(length) && { 'Content-Length': length }),
    };
  }

  stream(): Readable {
    return Readable.from(this.chunks(), { objectMode: false });
  }

  private async *chunks(): AsyncGenerator<string | Buffer> {
    for (const { head, content } of this.parts) {
      yield head;
      yield* content;
      yield '\r\n';
    }
    yield this.end;
  }

  private partOf(field: string, value: unknown): Part {
    const start = `--${this.boundary}\r\nContent-Disposition: form-data; name=${JSON.stringify(field)}`;
    if (!(value instanceof LocalFile)) {
      const text = Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
      return { head: `${start}\r\n\r\n`, content: [text], size: text.length };
    }
    const isStdin = value.path === STANDARD_STREAM;
    const name = JSON.stringify(isStdin ? 'stdin' : safeFileName(basename(value.path)));
    const head = `${start}; filename=${name}\r\nContent-Type: ${UNKNOWN_TYPE}\r\n\r\n`;
    return { head, ...(isStdin ? { content: process.stdin } : openFile(value.path)) };
  }
}

export function hasLocalFile(value: unknown): boolean {
  return [value].flat().some((item) => item instanceof LocalFile);
}

function openFile(file: string): Omit<Part, 'head'> {
  try {
    const fd = openSync(userPath(file), 'r');
    const stats = fstatSync(fd);
    if (stats.isDirectory()) throw new Error('it is a directory');
    // Pipes and the files in /proc report no size.
    const size = (stats.isFile() && stats.size) || undefined;
    // A log may grow meanwhile, past the length that the request declares.
    return { content: createReadStream('', { fd, end: size && size - 1 }), size };
  } catch (cause) {
    throw cannotRead(file, cause);
  }
}
