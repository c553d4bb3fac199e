import fc from 'fast-check';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseConfigLine } from './config-line';
import { ConfigTree } from './config-tree';

let directory;
beforeEach(() => (directory = mkdtempSync(join(tmpdir(), 'ssh-config-'))));
afterEach(() => rmSync(directory, { recursive: true }));

function write(name, text) {
  const file = join(directory, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o600 });
  return file;
}

/** The values that the real ssh has for a keyword, or undefined where it rejects the file. */
function sshValues(file, name, keyword) {
  const { status, stdout } = spawnSync('ssh', ['-GT', '-F', file, name], { encoding: 'utf8' });
  if (status !== 0) return undefined;
  const lines = stdout.split('\n').filter((line) => line.startsWith(`${keyword} `));
  return lines.map((line) => line.slice(keyword.length + 1));
}

const text = (units, maxLength) =>
  fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength, size: 'max' });
const aliasesOf = (file) => new ConfigTree(file).aliases.map(({ alias }) => alias);

describe('against the real ssh -G', () => {
  it('splits a line into the same values', () => {
    const line = fc
      .tuple(
        fc.constantFrom('', ' ', '\t'),
        fc.constantFrom('SendEnv', 'sendenv', '"SENDENV"'),
        fc.constantFrom(' ', '\t', '=', ' = ', ' =\t'),
        text([...'aab  \t"\'\\#', '""', "'a b'"], 10),
        fc.constantFrom('', '\r', ' '),
      )
      .map(([indent, keyword, gap, rest, end]) => `${indent}${keyword}${gap}x${rest}${end}`);
    const property = fc.property(line, (line) => {
      const values = parseConfigLine(line)?.values;
      // SendEnv itself refuses an empty name, and one with "=".
      const accepted = values?.every((value) => /^[^=]+$/.test(value)) ? values : undefined;
      expect(accepted).toEqual(sshValues(write('config', `${line}\n`), 'web', 'sendenv'));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('includes the same files in the same order', () => {
    ['a', 'b', 'B', 'ab', '.a', 'a b', 'a#b', '*', '[a]'].forEach((name, index) =>
      write(`d/${name}`, `SendEnv h${index}\nHost h${index}\n`),
    );
    const pattern = text([...'abB**?. #', '[ab]', '[!a]', '[a-b]', '\\*', '\\['], 3);
    const property = fc.property(pattern, (pattern) => {
      const file = write('config', `Include "${directory}/d/${pattern}"\n`);
      const included = sshValues(file, 'web', 'sendenv');
      fc.pre(included !== undefined);
      expect(aliasesOf(file)).toEqual(included);
    });
    fc.assert(property, { seed: 2, numRuns: 100 });
  });

  it('lists an alias in a conditional Include only where ssh applies it', () => {
    const inner = write('inner', 'Host ab\nSendEnv applied\n');
    const pattern = fc.tuple(fc.constantFrom('', '', '!'), text([...'ab*?'], 2));
    const property = fc.property(fc.array(pattern, { minLength: 1, maxLength: 3 }), (patterns) => {
      const line = patterns.map((parts) => parts.join('')).join(' ');
      const file = write('config', `Host ${line}\nInclude ${inner}\n`);
      const listed = new ConfigTree(file).aliases.some((alias) => alias.file === inner);
      expect(sshValues(file, 'ab', 'sendenv')).toEqual(listed ? ['applied'] : []);
    });
    fc.assert(property, { seed: 3, numRuns: 60 });
  });
});

it('cuts a cycle of Includes', () => {
  expect(aliasesOf(write('config', `Include ${directory}/*\nHost web\n`))).toEqual(['web']);
});

it('is current until a file changes or a new one matches', () => {
  const root = write('config', `Include ${directory}/d/*\n`);
  for (const text of ['Host a', 'Host b']) {
    const tree = new ConfigTree(root);
    expect(tree.isCurrent()).toBe(true);
    write('d/one', text);
    expect(tree.isCurrent()).toBe(false);
  }
});
