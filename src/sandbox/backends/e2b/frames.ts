import { z } from 'zod';
import { tryExactJson } from '../../../common/exact-json';

const PREFIX = 'box:';
/** Well above what guest/box_relay/relay.py prints in one cell. */
const MAX_CELL_CHARACTERS = 8 * 1024 * 1024;

const frame = z.discriminatedUnion('kind', [
  z.object({
    kind: z.enum(['channel', 'stdout', 'stderr']),
    value: z.string().transform((text) => Buffer.from(text, 'base64')),
  }),
  z.object({ kind: z.enum(['closed', 'undelivered']) }),
  z.object({ kind: z.literal('ended'), value: z.object({ report: z.string(), code: z.number() }) }),
  z.object({ kind: z.literal('returned'), value: z.unknown() }),
]);
export type Frame = z.infer<typeof frame>;

/** Reads what guest/box_relay/relay.py prints in one cell. A tool may have tampered with it. */
export class FrameReader {
  private partial = '';
  private characters = 0;
  private count = 0;

  read(text: string): Frame[] {
    this.characters += text.length;
    if (this.characters > MAX_CELL_CHARACTERS) throw new Error('the kernel printed too much');
    const lines = (this.partial + text).split('\n');
    this.partial = lines.pop() ?? '';
    return lines.filter((line) => line.startsWith(PREFIX)).map((line) => this.parse(line));
  }

  private parse(line: string): Frame {
    const json = tryExactJson(line.slice(PREFIX.length)) as { number?: unknown } | undefined;
    const parsed = frame.safeParse(json);
    if (parsed.success && json?.number === this.count++) return parsed.data;
    throw new Error("part of the kernel's output was lost or garbled");
  }
}
