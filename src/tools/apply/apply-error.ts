import { Refusal } from '../../common/refusals';
import type { ApplyProblem } from './apply.dto';
import { SECTION_NOUNS } from './section-names';

/** Lists every invalid entry, and uses the HTTP status of the first. */
export class ApplyError extends Refusal {
  override readonly details: { problems: ApplyProblem[] };

  constructor(
    readonly status: number,
    problems: ApplyProblem[],
  ) {
    const sentences = problems.map((each) =>
      'upload' in each
        ? `The upload "${each.upload}": ${each.error}`
        : `The ${SECTION_NOUNS[each.section]} "${each.name}": ${each.error}`,
    );
    super(['Nothing was changed.', ...sentences].join('\n'));
    this.details = { problems };
  }
}

/** Waits for all parts, and then throws all their refusals as one error. */
export async function allOrProblems<Parts extends readonly unknown[] | []>(
  parts: Parts,
): Promise<{ -readonly [Index in keyof Parts]: Awaited<Parts[Index]> }> {
  const outcomes = await Promise.allSettled<readonly unknown[]>(parts);
  const errors = outcomes.flatMap((each): unknown[] =>
    each.status === 'rejected' ? [each.reason] : [],
  );
  const refusals = errors.filter((error) => error instanceof ApplyError);
  if (refusals.length < errors.length) throw errors.find((error) => !(error instanceof ApplyError));
  const problems = refusals.flatMap(({ details }) => details.problems);
  if (refusals[0]) throw new ApplyError(refusals[0].status, problems);
  return Promise.all(parts);
}
