import { quote } from '../shell/quote';
import type { Host } from '../ssh/host';

const POLLS_A_SECOND = 10;

export type Answer = 'open' | 'closed' | 'silent';

/** Bash that tries all the targets at once. It does without `timeout`, which BSD and macOS lack. */
export function jumpScript(targets: readonly Host[], seconds: number): string {
  return [
    'probe() { if true 3<>"/dev/tcp/$2/$3"; then echo "probe $1 open"; else echo "probe $1 closed"; fi; }',
    ...targets.map(
      ({ hostname, port }, index) => `probe ${index} ${quote(hostname)} ${port} 2>/dev/null &`,
    ),
    `for ((polls = ${Math.ceil(seconds * POLLS_A_SECOND)}; polls > 0; polls--)); do`,
    `  [ -n "$(jobs -pr)" ] || break; sleep ${1 / POLLS_A_SECOND}`,
    'done',
    'kill $(jobs -pr) 2>/dev/null',
    'echo "probe end"',
    '',
  ].join('\n');
}

/** One for each target; undefined where the script did not get far enough to tell. */
export function readAnswers(output: string, count: number): (Answer | undefined)[] {
  const ended = /probe end$/m.test(output);
  const answers = new Array<Answer | undefined>(count).fill(ended ? 'silent' : undefined);
  for (const [, index, answer] of output.matchAll(/probe (\d+) (open|closed)$/gm)) {
    if (Number(index) < count) answers[Number(index)] = answer as Answer;
  }
  return answers;
}
