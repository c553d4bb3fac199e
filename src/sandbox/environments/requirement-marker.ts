const VARIABLE =
  'python_version|python_full_version|os_name|sys_platform|platform_release|platform_system|' +
  'platform_version|platform_machine|platform_python_implementation|implementation_name|' +
  'implementation_version|extra';
// Narrower than PEP 508: a requirements file gives "#", "$" and " --" meanings of their own.
const TEXT = '(?:[\\w.,*+!]|-(?!-)| )*';
const OPERAND = `(?:${VARIABLE})\\b|"${TEXT}"|'${TEXT}'`;
const OPERATOR = '===|==|~=|!=|<=|>=|<|>|in\\b|not in\\b';
const TOKEN = new RegExp(
  ` ?(?:(${OPERAND}) ?(${OPERATOR}) ?(${OPERAND})|(and\\b|or\\b|[()]))`,
  'gy',
);

/** The canonical text of a single-spaced environment marker, or undefined where it is not one. */
export function normaliseMarker(marker: string): string | undefined {
  const text = marker.trim();
  const matches = [...text.matchAll(TOKEN)];
  if (matches.map(([whole]) => whole).join('') !== text) return undefined;

  const tokens = matches.map(
    ([, left, operator, right, word]) =>
      word ?? `${left} ${operator} ${right}`.replaceAll('"', "'"),
  );
  return isExpression(tokens) ? tokens.join(' ') : undefined;
}

/** Comparisons alternate with `and` and `or`, inside balanced brackets. */
function isExpression(tokens: readonly string[]): boolean {
  let depth = 0;
  let complete = false;
  for (const token of tokens) {
    const continues = token === ')' || token === 'and' || token === 'or';
    if (continues !== complete) return false;
    if (token === '(') depth++;
    else if (token === ')') depth--;
    else complete = !complete;
    if (depth < 0) return false;
  }
  return complete && depth === 0;
}
