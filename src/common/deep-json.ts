/** Extra depth for the envelope around a limited value. It is far less than the stack allows. */
const SPARE_DEPTH = 500;
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');
const [COMMA, COLON] = Buffer.from(',:');
/** What V8 takes for an empty object, and for a member that is a number or a short string. */
const [CONTAINER_BYTES, MEMBER_BYTES] = [56, 24];

/**
 * JSON text with `0` in place of whatever nests far deeper than the limit. The rest is still too
 * deep, and is refused as such; parsed whole, 8 MiB of brackets would take over 200 MiB of heap.
 */
export function withoutFarDepths(text: string, limit: number): string {
  const deepest = limit + SPARE_DEPTH;
  if (text.length <= deepest) return text;
  let [kept, from, depth] = ['', 0, 0];
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) {
      at = endOfString(text, at);
    } else if (char === OPEN_LIST || char === OPEN_OBJECT) {
      if (depth++ === deepest) kept += `${text.slice(from, at)}0`;
    } else if (char === CLOSE_LIST || char === CLOSE_OBJECT) {
      if (--depth === deepest) from = at + 1;
    }
  }
  return depth > deepest ? kept : kept + text.slice(from);
}

/** Estimates the memory that JSON takes once parsed, which for `[{},{},…]` is over 20 times its length. */
export function parsedSize(text: string): number {
  let size = text.length;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) at = endOfString(text, at);
    else if (char === OPEN_LIST || char === OPEN_OBJECT) size += CONTAINER_BYTES;
    else if (char === COMMA || char === COLON) size += MEMBER_BYTES;
  }
  return size;
}

function endOfString(text: string, start: number): number {
  for (let at = start; (at = text.indexOf('"', at + 1)) >= 0;) {
    let escapes = 0;
    while (text.charCodeAt(at - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}
