import { ToolFailure } from '../../common/tool-error';

/** Ends at a paragraph, or else a line, where one is in the last quarter; never inside a character. */
export function pageEnd(text: string, offset: number, size: number): number {
  const limit = offset + size;
  if (limit >= text.length) return text.length;
  const window = text.slice(offset, limit);
  for (const gap of ['\n\n', '\n']) {
    const at = window.lastIndexOf(gap);
    if (at > size * 0.75) return offset + at + gap.length;
  }
  return size > 1 && /[\ud800-\udbff]$/.test(window) ? limit - 1 : limit;
}

/** A text that fits is returned as it is. Otherwise one page of it, with its range and the next offset. */
export function paginate(text: string, url: string, offset: number, size: number): string {
  if (offset === 0 && text.length <= size) return text;
  if (offset >= text.length) {
    throw new ToolFailure(
      `The offset ${offset} is past the end: ${url} has ${text.length} characters.`,
    );
  }
  const end = pageEnd(text, offset, size);
  const onward =
    end < text.length ? `To read on, call again with offset=${end}.` : 'This is the end.';
  return `[${url}: characters ${offset} to ${end} of ${text.length}]\n\n${text.slice(offset, end)}\n\n[${onward}]`;
}

export function withNote(note: string | undefined, text: string): string {
  return note ? `[${note}]\n\n${text}` : text;
}
