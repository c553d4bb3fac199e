import type { PoetryDependency } from './pyproject';
import { formatRequirement } from './requirement-parts';

const CLAUSE = /(\^|~=?|[<>!=]=?)?\s*(\*|\d[\w.*+!-]*)/g;

/** A Poetry constraint, such as `^1.2`, as a PEP 440 specifier, which has no form for alternatives. */
export function poetrySpecifier(constraint = '*'): string {
  if (constraint.includes('|')) return '';
  return [...constraint.matchAll(CLAUSE)]
    .flatMap(([, operator = '=', version = '']) => {
      if (version === '*') return [];
      if (operator !== '^' && operator !== '~')
        return `${operator === '=' ? '==' : operator}${version}`;
      const numbers = (/^[\d.]*\d/.exec(version)?.[0] ?? '').split('.').map(Number);
      const fixed = operator === '~' ? 1 : numbers.findIndex((number) => number > 0);
      const last = fixed < 0 ? numbers.length - 1 : Math.min(fixed, numbers.length - 1);
      const bound = [...numbers.slice(0, last), (numbers[last] ?? 0) + 1];
      return [`>=${version}`, `<${bound.join('.')}`];
    })
    .join(',');
}

/** Without its source, if it has one. */
export function poetryRequirement(name: string, dependency: PoetryDependency): string {
  const { version, extras = [], python, platform, markers } = dependency;
  const pythonMarkers = (poetrySpecifier(python).match(/[^,]+/g) ?? []).map((clause) =>
    clause.replace(/^(\D+)(.*)/, "python_version $1 '$2'"),
  );
  const conditions = [markers, platform && `sys_platform == '${platform}'`, ...pythonMarkers];
  return formatRequirement({ name, extras }, poetrySpecifier(version), conditions);
}
