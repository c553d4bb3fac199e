/**
 * The interpreter travels with the packages, as in a conda environment: `python>=3.12` among the
 * requirements, and `python==3.12.1` among the pins.
 */
const PYTHON_LINE = /^python([<>=!~][^;]*)$/;
const CLAUSE = /^(===|==|~=|!=|<=|>=|<|>)v?(\d+(?:\.\d+)*)(\.\*|\.?(?:a|b|rc|dev|post)\d*)?$/;

/** Splits normalised requirements, or pins, into the Python version and the packages. */
export function splitPython(lines: readonly string[]): { specifier?: string; packages: string[] } {
  const specifiers = lines.flatMap((line) => PYTHON_LINE.exec(line)?.[1] ?? []);
  return {
    specifier: specifiers.join(',') || undefined,
    packages: lines.filter((line) => !PYTHON_LINE.test(line)),
  };
}

export function isSpecifier(text: string): boolean {
  return clausesOf(text).every((clause) => CLAUSE.test(clause));
}

/** Whether a version such as `3.12.1` meets a PEP 440 specifier. A pre-release counts as its release. */
export function satisfies(version: string, specifier: string): boolean {
  const have = numbersOf(version);
  return clausesOf(specifier).every((clause) => {
    const [, operator, release = '', suffix] = CLAUSE.exec(clause) ?? [];
    const wanted = numbersOf(release);
    const order = compareVersions(version, release);
    const shares = (count: number): boolean =>
      wanted.slice(0, count).every((number, index) => number === (have[index] ?? 0));
    const isEqual = suffix === '.*' ? shares(wanted.length) : order === 0;
    return {
      '==': isEqual,
      '===': isEqual,
      '!=': !isEqual,
      '~=': order >= 0 && shares(wanted.length - 1),
      '<': order < 0,
      '<=': order <= 0,
      '>': order > 0,
      '>=': order >= 0,
    }[operator ?? ''];
  });
}

export function compareVersions(one: string, other: string): number {
  const [left, right] = [numbersOf(one), numbersOf(other)];
  const differences = Array.from(
    { length: Math.max(left.length, right.length) },
    (_, index) => (left[index] ?? 0) - (right[index] ?? 0),
  );
  return differences.find((difference) => difference !== 0) ?? 0;
}

/**
 * The pin that records which Python was chosen, such as `python==3.12.1`. There is none if the
 * default Python satisfies a plain lower bound, so that such an upload follows upgrades of the
 * default Python.
 */
export function pythonPin(
  specifier: string | undefined,
  version: string,
  isDefault: boolean,
): string[] {
  if (specifier === undefined) return [];
  const isLowerBound = clausesOf(specifier).every((clause) => clause.startsWith('>'));
  return isDefault && isLowerBound && satisfies(version, specifier) ? [] : [`python==${version}`];
}

/** The version of Python that pins name, if they do. */
export function pinnedPython(pins: readonly string[]): string | undefined {
  return splitPython(pins).specifier?.slice('=='.length);
}

function clausesOf(specifier: string): string[] {
  return specifier.replace(/\s/g, '').replace(/,$/, '').split(',');
}

function numbersOf(version: string): number[] {
  return version.split('.').map(Number);
}
