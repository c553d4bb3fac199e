const isContinuation = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** Drops what is left of a UTF-8 character where a cut at that edge went through one. */
export function wholeCharacters(bytes: Buffer, edge: 'start' | 'end'): Buffer {
  let count = 0;
  if (edge === 'start') {
    while (count < 3 && isContinuation(bytes[count])) count++;
    return bytes.subarray(count);
  }
  while (count < 3 && isContinuation(bytes[bytes.length - 1 - count])) count++;
  const lead = bytes[bytes.length - 1 - count] ?? 0;
  const needed = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : lead >= 0xc0 ? 1 : 0;
  return needed > count ? bytes.subarray(0, bytes.length - 1 - count) : bytes;
}
