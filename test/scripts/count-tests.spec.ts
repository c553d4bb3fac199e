import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const directory = mkdtempSync(join(tmpdir(), 'count-'));
afterAll(() => rmSync(directory, { recursive: true }));

const suite = (status, ...tests) => ({
  status,
  assertionResults: tests.map((status) => ({ status, fullName: 'a test' })),
});

function count(report) {
  const run = spawnSync('node', ['scripts/count-tests.mjs', report], { encoding: 'utf8' });
  return [run.stdout.trimEnd().split('\n').at(-1), run.status];
}

test.each([
  ['2 passed, 0 failed', 0, [suite('passed', 'passed'), suite('passed', 'passed')]],
  ['1 passed, 2 failed', 1, [suite('failed', 'passed', 'failed', 'failed')]],
  ['1 passed, 1 failed', 1, [suite('passed', 'passed'), suite('failed')]],
  ['1 passed, 0 failed, 2 skipped', 1, [suite('focused', 'passed', 'pending', 'todo')]],
])('%s exits with %i', (line, status, testResults) => {
  const report = join(directory, 'report.json');
  writeFileSync(report, JSON.stringify({ testResults }));
  expect(count(report)).toEqual([line, status]);
});

test('fails when Jest wrote no report', () => {
  expect(count(join(directory, 'absent.json'))).toEqual(['0 passed, 0 failed', 1]);
});
