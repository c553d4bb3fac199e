import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RotatingLogFile } from './rotating-log-file';

let directory;
let problems;

const open = (maxBytes = 1e6) =>
  new RotatingLogFile(directory, maxBytes, (problem) => problems.push(problem));
const current = () => join(directory, 'mcpbox.log');
const contents = () =>
  Object.fromEntries(
    fs.readdirSync(directory).map((name) => [name, fs.readFileSync(join(directory, name), 'utf8')]),
  );

/** Writes at a local time, which the file system's own clock knows nothing of. */
function writeAt(file, localTime, line) {
  jest.setSystemTime(new Date(localTime));
  file.write(line);
  fs.utimesSync(current(), Date.now() / 1000, Date.now() / 1000);
}

beforeEach(() => {
  jest.useFakeTimers();
  directory = fs.mkdtempSync(join(tmpdir(), 'logs-'));
  problems = [];
});

afterEach(() => {
  jest.useRealTimers();
  fs.rmSync(directory, { recursive: true });
});

test('rotates once at local midnight, however many writers share the file', () => {
  const [first, second] = [open(), open()];
  writeAt(first, '2030-12-31T00:00:00', 'a\n');
  writeAt(second, '2030-12-31T23:59:59', 'b\n');
  writeAt(first, '2031-01-01T00:00:00', 'c\n');
  writeAt(second, '2031-01-01T00:00:01', 'd\n');
  expect(contents()).toEqual({ 'mcpbox.log': 'c\nd\n', 'mcpbox.log.2030-12-31': 'a\nb\n' });
  expect(problems).toEqual([]);
});

test('names the archive for its last line, when nothing ran at midnight', () => {
  writeAt(open(), '2030-03-01T12:00:00', 'a\n');
  writeAt(open(), '2030-03-20T12:00:00', 'b\n');
  expect(contents()).toEqual({ 'mcpbox.log': 'b\n', 'mcpbox.log.2030-03-01': 'a\n' });
});

test('keeps five earlier days, and files that are not its own', () => {
  fs.writeFileSync(join(directory, 'mcpbox.log.1.keep'), '');
  const file = open();
  for (let day = 1; day <= 8; day++) writeAt(file, `2030-03-0${day}T12:00:00`, `${day}\n`);
  expect(Object.keys(contents()).sort()).toEqual([
    'mcpbox.log',
    'mcpbox.log.1.keep',
    ...[3, 4, 5, 6, 7].map((day) => `mcpbox.log.2030-03-0${day}`),
  ]);
});

test('rotates by size, and keeps the newest lines of all writers within the limit', () => {
  const writers = [open(800), open(800)];
  const lines = Array.from({ length: 300 }, (_, n) => `${String(n).padStart(9)}\n`);
  lines.forEach((line, n) => writeAt(writers[n % 2], '2030-03-01T12:00:00', line));
  const files = contents();
  const names = [27, 28, 29, 30, 31, 32, 33].map((part) => `mcpbox.log.2030-03-01.${part}`);
  expect(Object.keys(files).sort()).toEqual(['mcpbox.log', ...names]);
  expect([...names, 'mcpbox.log'].map((name) => files[name]).join('')).toBe(
    lines.slice(-66).join(''),
  );
});

test("counts a day's numbered files as one day", () => {
  const file = open(800);
  writeAt(file, '2030-03-01T12:00:00', 'a\n');
  for (let n = 0; n < 7; n++) writeAt(file, '2030-03-02T12:00:00', `${'b'.repeat(59)}\n`);
  writeAt(file, '2030-03-03T12:00:00', 'c\n');
  expect(Object.keys(contents())).toHaveLength(9);
});

test('never overwrites an archive after the clock was set back', () => {
  const file = open();
  for (const day of [1, 2, 1, 2]) writeAt(file, `2030-03-0${day}T12:00:00`, `${day}\n`);
  expect(contents()).toEqual({ 'mcpbox.log': '2\n1\n2\n', 'mcpbox.log.2030-03-01': '1\n' });
});

test('carries on after its directory is deleted', () => {
  const file = open();
  file.write('a\n');
  fs.rmSync(directory, { recursive: true });
  file.write('b\n');
  expect(contents()).toEqual({ 'mcpbox.log': 'b\n' });
});

test('reports a full disk once, and resumes after the torn line', () => {
  const file = open();
  file.write('a\n');
  fs.rmSync(current());
  fs.symlinkSync('/dev/full', current());
  file.write('b\n');
  file.write('c\n');
  expect(problems).toEqual([expect.stringMatching(/Cannot write .*mcpbox\.log \(ENOSPC/)]);

  fs.rmSync(current());
  fs.writeFileSync(current(), 'tor');
  file.write('d\n');
  expect(contents()).toEqual({ 'mcpbox.log': 'tor\nd\n' });
});
