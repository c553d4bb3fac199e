/** `npm run soak` runs these specs at full size, and `npm run test:slow` in a short form. */
export const SOAKING = process.env.BOX_SOAK !== undefined;

export function sized<T>(short: T, full: T) {
  return SOAKING ? full : short;
}

/** Prints a measurement for docs/internals/reliability.md, in the full run alone. */
export function figure(text: string) {
  if (SOAKING) process.stdout.write(`FIGURE ${text}\n`);
}
