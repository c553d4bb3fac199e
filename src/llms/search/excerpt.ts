import { Fences } from '../text/fences';
import { termsOf } from './terms';

const GAP = '…';
/** Room for the marks of what is left out, and for fences that are opened and closed again. */
const MARGIN = 40;
/** A longer line is taken in chunks, so that the match in it can be reached. */
const CHUNK = /[^\n]{1,200}(?:\n|(?<= )|$)|[^\n]{1,200}|\n/gu;

/** The run of chunks within `size` that has the most query terms. Rare terms count more. */
function bestRun(chunks: string[], terms: readonly string[], size: number): [number, number] {
  const found = chunks.map((chunk) => {
    const own = termsOf(chunk);
    return terms.filter((term) => own.some((candidate) => candidate.startsWith(term)));
  });
  const counts = new Map<string, number>();
  for (const term of found.flat()) counts.set(term, (counts.get(term) ?? 0) + 1);
  const scores = found.map((list) =>
    list.reduce((sum, term) => sum + 1 + 1 / (counts.get(term) ?? 1), 0),
  );
  const centre = scores.reduce((best, score, at) => (score > (scores[best] ?? 0) ? at : best), 0);

  let [first, last, used] = [centre, centre, chunks[centre]?.length ?? 0];
  const fits = (at: number, room: number): boolean =>
    used + (chunks[at]?.length ?? Infinity) <= room;
  // What follows a match usually explains it, so less is taken from before it.
  while (fits(first - 1, size / 3)) used += chunks[--first]?.length ?? 0;
  while (fits(last + 1, size)) used += chunks[++last]?.length ?? 0;
  while (fits(first - 1, size)) used += chunks[--first]?.length ?? 0;
  return [first, last + 1];
}

function fenceOpenAfter(text: string): Fences['open'] {
  const fences = new Fences();
  for (const line of text.split('\n')) fences.take(line);
  return fences.open;
}

/** At most `size` characters around the best match, with its lines and code fences whole. */
export function excerpt(body: string, terms: readonly string[], size: number): string {
  if (body.length <= size && !(body.includes('```') && fenceOpenAfter(body))) return body;
  const room = Math.max(1, size - MARGIN);
  const chunks = body.match(CHUNK) ?? [];
  const [from, to] = bestRun(chunks, terms, room);

  const open = fenceOpenAfter(chunks.slice(0, from).join(''));
  const reopen = open ? `${(open.marker + open.info).slice(0, 20)}\n` : '';
  const text = reopen + chunks.slice(from, to).join('').slice(0, room).trimEnd();
  const lines = [from > 0 && GAP, text, fenceOpenAfter(text)?.marker, to < chunks.length && GAP];
  return lines.filter(Boolean).join('\n');
}
