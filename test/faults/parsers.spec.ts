import fc from 'fast-check';
import type { Parser } from './parsers/parser';
import { PARSERS } from './parsers/table';
import { figure, sized, SOAKING } from './soak';

const COMMON_TOKENS = [...' \t\n\r"\'\\#:/.-a1\0', '\ufeff', '\ud800'];
const RUNS = sized(100, 2000);
const LONG = 20_000;
/** Ten times the input costs a linear parser 10 times as much, and a quadratic one 100 times. */
const MAX_GROWTH = 40;
/** Below this, a ratio is noise. */
const NOTICEABLE_MS = 15;

/** The name of an error that is not the parser's own, if it throws one. */
async function strayError({ parse, refuses = [] }: Parser, text: string) {
  try {
    await parse(text);
  } catch (error: any) {
    if (!refuses.includes(error.constructor.name)) return String(error).slice(0, 200);
  }
}

function mutations({ samples, tokens }: Parser) {
  const piece = fc.oneof(
    fc.constantFrom('', ...COMMON_TOKENS),
    fc.constantFrom(...tokens),
    fc.string({ unit: 'binary', maxLength: 4 }),
    fc.json({ maxDepth: 2 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(4), piece), { maxLength: 6 });
  return fc.tuple(fc.constantFrom('', ...samples), edits).map(([sample, changes]) =>
    changes.reduce((text, [place, cut, inserted]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + inserted + text.slice(at + cut);
    }, sample),
  );
}

/** Samples with one or two tokens repeated at some place, both with their end and without it. */
function stretches({ samples, tokens }: Parser, count: number) {
  const token = fc.oneof(fc.constantFrom(...COMMON_TOKENS), fc.constantFrom(...tokens));
  const unit = fc.oneof(
    token,
    fc.tuple(token, token).map((pair) => pair.join('')),
  );
  const shape = fc.tuple(fc.constantFrom(...samples), fc.nat(), unit, fc.boolean());
  return fc
    .sample(shape, { seed: 9, numRuns: count, unbiased: true })
    .map(([sample, place, unit, whole]) => {
      const at = place % (sample.length + 1);
      const [before, after] = [sample.slice(0, at), whole ? sample.slice(at) : '!'];
      return {
        label: JSON.stringify([before, unit, after]),
        text: (size: number) => before + unit.repeat(size / unit.length) + after,
      };
    });
}

async function cpuMs(parser: Parser, text: string, tries: number) {
  let least = Infinity;
  for (let done = 0; done < tries; done++) {
    const start = process.cpuUsage();
    await strayError(parser, text);
    const { user, system } = process.cpuUsage(start);
    least = Math.min(least, (user + system) / 1000);
  }
  return least;
}

describe.each(PARSERS)('$name', (parser) => {
  it('throws only its own error for mutated input', async () => {
    const property = fc.asyncProperty(mutations(parser), async (text) => {
      expect(await strayError(parser, text)).toBeUndefined();
    });
    await fc.assert(property, { seed: 9, numRuns: RUNS });
  });

  it('throws only its own error for long repetitive input', async () => {
    for (const { label, text } of stretches(parser, sized(8, 30))) {
      expect([label, await strayError(parser, text(LONG))]).toEqual([label, undefined]);
    }
  });

  if (SOAKING && !parser.mayBeSlow) {
    it('takes time in proportion to long repetitive input', async () => {
      for (const { label, text } of stretches(parser, 250)) {
        if ((await cpuMs(parser, text(LONG), 1)) < NOTICEABLE_MS) continue;
        const long = await cpuMs(parser, text(LONG), 3);
        const growth = long / (await cpuMs(parser, text(LONG / 10), 3));
        if (long > NOTICEABLE_MS && growth > MAX_GROWTH) {
          throw new Error(`${label} took ${long} ms, ${growth.toFixed()} times a tenth of it`);
        }
      }
    });
  }
});

afterAll(() => figure(`${PARSERS.length} parsers, ${RUNS} mutated inputs each`));
