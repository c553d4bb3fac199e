import { Header, Pax } from 'tar';

// node-tar encodes the headers. Its own packer and parser are not used: the first walks by path, and
// the second garbles a long name whose bytes arrive in two chunks.

const BLOCK = 512;
const MAX_PAX_BYTES = 64 * 1024;
const TYPES = ['File', 'Directory', 'SymbolicLink', 'Link'] as const;

export interface TarEntry {
  readonly path: string;
  readonly type: (typeof TYPES)[number];
  readonly mode: number;
  readonly mtime: Date;
  readonly size: number;
  readonly linkpath?: string;
  /** Exactly `size` bytes. It can be read only until the next entry is asked for. */
  readonly body: Iterable<Buffer> | AsyncIterable<Buffer>;
}

export function fileEntry(path: string, body: Buffer[]): TarEntry {
  const size = body.reduce((sum, { length }) => sum + length, 0);
  return { path, type: 'File', mode: 0o600, mtime: new Date(), size, body };
}

export async function* writeTar(entries: AsyncIterable<TarEntry>): AsyncIterable<Buffer> {
  for await (const { body, ...fields } of entries) {
    const { path, linkpath, size } = fields;
    const block = Buffer.alloc(BLOCK);
    if (new Header({ ...fields, uid: 0, gid: 0 }).encode(block))
      yield new Pax({ path, linkpath, size }).encode();
    yield block;
    yield* body;
    if (paddingOf(size) > 0) yield Buffer.alloc(paddingOf(size));
  }
  yield Buffer.alloc(2 * BLOCK);
}

/** Reads the input to its very end, where gzip checks its checksum. */
export async function* readTar(input: AsyncIterable<Buffer>): AsyncIterable<TarEntry> {
  const reader = new ByteReader(input);
  let pax: Pax | undefined;
  for (;;) {
    const header = new Header(await reader.read(BLOCK));
    if (header.nullBlock) return reader.drain();
    if (!header.cksumValid) throw new Error('the header of an entry is damaged');
    const size = pax?.size ?? header.size ?? 0;
    if (header.type === 'ExtendedHeader' && !pax && size <= MAX_PAX_BYTES) {
      const text = (await reader.read(size + paddingOf(size))).toString('utf8', 0, size);
      pax = Pax.parse(text);
      continue;
    }
    const path = pax?.path ?? header.path ?? '';
    const type = TYPES.find((each) => each === header.type);
    if (!type) throw new Error(`${JSON.stringify(path)} is not a file, a directory or a link`);
    const end = reader.position + size;
    const { mode = 0o600, mtime = new Date() } = header;
    const linkpath = pax?.linkpath ?? header.linkpath;
    yield { path, type, mode, mtime, size, linkpath, body: reader.chunksUpTo(end) };
    await reader.skipTo(end + paddingOf(size));
    pax = undefined;
  }
}

function paddingOf(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}

class ByteReader {
  position = 0;
  private readonly input: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(input: AsyncIterable<Buffer>) {
    this.input = input[Symbol.asyncIterator]();
  }

  async *chunksUpTo(end: number): AsyncIterable<Buffer> {
    while (this.position < end) yield await this.take(end - this.position);
  }

  async read(count: number): Promise<Buffer> {
    const chunks = [];
    for await (const chunk of this.chunksUpTo(this.position + count)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  async skipTo(end: number): Promise<void> {
    while (this.position < end) await this.take(end - this.position);
  }

  async drain(): Promise<void> {
    while (!(await this.input.next()).done);
  }

  private async take(most: number): Promise<Buffer> {
    if (this.rest.length === 0) {
      const next = await this.input.next();
      if (next.done) throw new Error('it is incomplete');
      this.rest = next.value;
    }
    const chunk = this.rest.subarray(0, most);
    this.rest = this.rest.subarray(chunk.length);
    this.position += chunk.length;
    return chunk;
  }
}
