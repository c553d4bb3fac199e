/** The fixed text of a URI template, split wherever variables stand. */
function literalsOf(template: string): string[] {
  return template.split(/(?:\{[^{}]*\})+/);
}

/** The same for templates that differ only in their variables. */
export function shapeOf(template: string): string {
  return literalsOf(template).join('{}');
}

/**
 * How many characters of the URI match the template's fixed text, or undefined if it does not
 * match. A variable matches anything here, because libraries differ and the upload's library makes
 * the final check.
 */
export function fitOf(template: string, uri: string): number | undefined {
  const literals = literalsOf(template);
  const [first = '', ...middle] = literals;
  const last = middle.pop();
  if (last === undefined) return uri === first ? uri.length : undefined;
  if (!uri.startsWith(first) || !uri.endsWith(last)) return undefined;
  let position = first.length;
  for (const literal of middle) {
    const found = uri.indexOf(literal, position);
    if (found === -1) return undefined;
    position = found + literal.length;
  }
  return position + last.length <= uri.length ? literals.join('').length : undefined;
}
