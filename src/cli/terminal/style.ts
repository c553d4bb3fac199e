const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof CODES;

export function isTerminal(stream: { isTTY?: boolean }): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}

export function paint(
  style: Style | undefined,
  text: string,
  stream: { isTTY?: boolean } = process.stdout,
): string {
  return style && isTerminal(stream) && !process.env.NO_COLOR
    ? `\x1b[${CODES[style]}m${text}\x1b[0m`
    : text;
}
