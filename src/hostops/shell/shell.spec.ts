import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { tempDirectory } from '../../../test/support/box';
import { simpleCommands } from './lexer';
import { quote, quotePath, shCommand } from './quote';
import { runsSudo } from './runs-sudo';

const bin = tempDirectory();
// Stands where sudo would, and only tells that the shell ran it.
writeFileSync(join(bin, 'sudo'), '#!/bin/sh\necho >>"$(dirname "$0")/ran"\n', { mode: 0o755 });
afterAll(() => rmSync(bin, { recursive: true }));

const sh = (script: string) =>
  execFileSync('sh', ['-c', script], {
    encoding: 'utf8',
    input: '',
    env: { PATH: `${bin}:${process.env.PATH}`, HOME: '/home/my user' },
  });
const wordsOf = (text: string) => sh(`printf '%s\\0' ${text}`).split('\0').slice(0, -1);

const awkward = fc.string({ unit: fc.constantFrom(...'a \t\n\'"\\$`;&|()<>#*?~=!{},-城') });

it('quotes any text so that sh reads it back', () => {
  const property = fc.property(fc.array(awkward, { minLength: 1 }), (words) => {
    expect(wordsOf(words.map(quote).join(' '))).toEqual(words);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

it('passes a script to sh with its lines whole and its word splitting unchanged', () => {
  const property = fc.property(awkward, (text) => {
    const script = `words='a b'\n\nprintf '%s|' $words ${quote(text)} # comment\necho "$IFS"`;
    expect(sh(shCommand(script))).toBe(`a|b|${text}| \t\n\n`);
  });
  fc.assert(property, { seed: 4, numRuns: 30 });
});

it('expands only a leading ~ or ~/ in a path', () => {
  const paths = ['~', '~/a $b', '~root', '/x/~', '-rf'];
  const expected = ['/home/my user', '/home/my user/a $b', './~root', '/x/~', './-rf'];
  expect(wordsOf(paths.map(quotePath).join(' '))).toEqual(expected);
});

it('splits words as sh does, however they are quoted', () => {
  const piece = fc.oneof(
    awkward.map(quote),
    awkward.map((text) => `"${text.replace(/[$`"\\]/g, '\\$&')}"`),
    awkward.map((text) => `x${text.replace(/[^]/gu, '\\$&')}`),
  );
  const word = fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join(''));
  const property = fc.property(fc.array(word, { minLength: 1, maxLength: 4 }), (words) => {
    const text = words.join(' ');
    expect(simpleCommands(`echo ${text} # no; words`)).toEqual([['echo', ...wordsOf(text)]]);
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});

it('finds sudo in a script exactly when sh runs it', () => {
  const leaves = [
    'sudo id',
    '"su"do id',
    `${bin}/sudo`,
    'A=1 2>&1 sudo',
    'echo sudo',
    ': >&2 sudo',
  ];
  const forms: ((inner: string) => string)[] = [
    (inner) => `true && { ${inner}\n}`,
    (inner) => `echo a | ( ${inner}\n)`,
    (inner) => `true # it's; sudo\n${inner}`,
    (inner) => `if true; then ${inner}\nfi`,
    (inner) => `for i in sudo; do ${inner}\ndone`,
    (inner) => `case a in sudo) ;; a) ${inner}\n;; esac`,
    (inner) => `echo "a $( ${inner}\n) sudo"`,
    (inner) => `x=\`${inner.replace(/[$`\\]/g, '\\$&')}\``,
    (inner) => `env -u X A=1 nice -n 1 timeout -s KILL 9 sh -ec ${quote(inner)}`,
    (inner) => `echo a | xargs -n 1 sh -c ${quote(inner)}`,
    (inner) => `eval ${quote(inner)}`,
    (inner) => `echo ${quote(inner)}`,
    (inner) => `cat <<'E${inner.length}'\n${inner}\nE${inner.length}\n:`,
  ];
  const nesting = fc.array(fc.constantFrom(...forms), { maxLength: 4 });
  const property = fc.property(fc.constantFrom(...leaves), nesting, (leaf, wraps) => {
    const script = wraps.reduce((inner, wrap) => wrap(inner), leaf);
    const ran = sh(`( ${script}\n) >/dev/null; rm ${bin}/ran 2>/dev/null && echo sudo || :`).trim();
    expect([script, runsSudo(script)]).toEqual([script, ran === 'sudo']);
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});

it.each([
  ['doas -u root id', false],
  ['doas true; sudo true', true],
  ['command -v sudo', false],
  ['ls &>sudo', false],
  ['bash -lc "sudo id"', true],
  ['bash -o pipefail -c -- "sudo id"', true],
  ['diff <(sudo cat a) b', true],
  ['find . -name sudo -exec sudo rm {} +', true],
  ['cat <<-E\n\t$(sudo id)\n\tE', true],
  ['cat <<E\nsudo id\nE', false],
  ['function f { sudo id; }', true],
  ['f() { sudo id; }', true],
  ['echo "unclosed; sudo', false],
])('finds sudo in %j: %s', (script, expected) => {
  expect(runsSudo(script)).toBe(expected);
});

it.each(['$(', 'eval ', 'nohup ', '"`', '<<E\n$('])('survives %j repeated without end', (unit) => {
  expect(runsSudo(unit.repeat(20_000))).toBe(false);
});
