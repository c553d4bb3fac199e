const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)$/s;

export function fenceOf(line: string): { marker: string; info: string } | undefined {
  const [, marker, info = ''] = FENCE.exec(line) ?? [];
  return marker ? { marker, info } : undefined;
}

/** Follows code fences line by line, as a `#` inside one is not a heading. */
export class Fences {
  /** The fence that is open, such as three backticks, and what followed it. */
  open?: { readonly marker: string; readonly info: string };

  /** Returns whether the line is code, or one of its fences. */
  take(line: string): boolean {
    const { marker, info = '' } = fenceOf(line) ?? {};
    if (this.open) {
      if (marker?.startsWith(this.open.marker) && !info.trim()) this.open = undefined;
      return true;
    }
    if (marker && !info.includes('`')) this.open = { marker, info };
    return this.open !== undefined;
  }
}

export function headingOf(line: string): { level: number; text: string } | undefined {
  const [start = '', marks] = /^ {0,3}(#{1,6})[ \t]+(?=\S)/.exec(line) ?? [];
  return marks ? { level: marks.length, text: line.slice(start.length).trim() } : undefined;
}
