import { normaliseName, normaliseRequirement } from '../../../../sandbox/environments/requirement';
import { isOwnPackage } from '../../../../sandbox/own-package';
import { LoadError } from '../../../../sandbox/sandbox.errors';

export interface RequirementParts {
  readonly name: string;
  readonly extras: readonly string[];
  readonly marker?: string;
}

export function packageName(written: string): string {
  return normaliseName(written.trim().toLowerCase());
}

/** Checks nothing. */
export function partsOf(line: string): RequirementParts {
  const [, name = '', extras = ''] = /^\s*([\w.-]*)\s*(?:\[([^\]]*)\])?/.exec(line) ?? [];
  const marker = line.includes(';') ? line.slice(line.indexOf(';') + 1).trim() : undefined;
  return {
    name: packageName(name),
    extras: extras.split(',').map(packageName).filter(Boolean),
    marker,
  };
}

/** `rest` is such as `>=1` or ` @ URL`. All of the markers must hold. */
export function formatRequirement(
  { name, extras }: Omit<RequirementParts, 'marker'>,
  rest: string,
  markers: readonly (string | undefined)[],
): string {
  const given = markers.filter(Boolean);
  const marker = given.map((each) => (given.length > 1 ? `(${each})` : each)).join(' and ');
  return `${name}${extras.length > 0 ? `[${extras.join(',')}]` : ''}${rest}${marker && ` ; ${marker}`}`;
}

/** The line in its normal form, or nothing for `mcp-box`. `place` is such as "requirements.txt, line 3". */
export function checkedRequirement(line: string, place: string): string[] {
  try {
    return isOwnPackage(line) ? [] : [normaliseRequirement(line)];
  } catch (error) {
    throw new LoadError(`${place}: ${(error as Error).message}`);
  }
}

export function outsideProject(place: string, path: string): LoadError {
  return new LoadError(
    `${place}: ${JSON.stringify(path)} is not a directory of the project. Add a directory that holds ` +
      'both, or take that package from an index or from git.',
  );
}
