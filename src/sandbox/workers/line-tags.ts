// From guest/box_runner/output_tags.py.
// eslint-disable-next-line no-control-regex
const TAG = /\x1e(\d{1,15})\x1f/g;

export interface TaggedLine {
  /** The request that printed it. Absent from what an import, a subprocess or C code printed. */
  readonly id?: number;
  text: string;
}

/** A line that one call left unfinished, and another went on with, comes apart again. */
export function splitAtTags(line: string): TaggedLine[] {
  const [untagged = '', ...rest] = line.split(TAG);
  const lines: TaggedLine[] = untagged || rest.length === 0 ? [{ text: untagged }] : [];
  for (let index = 0; index < rest.length; index += 2) {
    const [id, text] = [Number(rest[index]), rest[index + 1] ?? ''];
    const last = lines.at(-1);
    if (last?.id === id) last.text += text;
    else lines.push({ id, text });
  }
  return lines;
}

export function withoutTags(text: string): string {
  return text.replace(TAG, '');
}
