/** The fixed text of a URI template, split wherever variables stand. */
function literalsOf(template: string): string[] {
  return template.split(/(?:\{[^{}]*\})+/);
}

/** The same for templates that differ only in their variables. */
export function shapeOf(template: string): string {
  return literalsOf(template).join('{}');
}

/**
 * How much of the URI is the template's fixed text; undefined where it does not fit. A variable
 * stands for anything here: libraries differ in what they accept, and the upload's has the last word.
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
