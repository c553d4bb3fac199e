import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readSettings } from '../../config/settings';
import { Secrets } from './secrets.service';

let directory, file, secrets;
const write = (text) => writeFileSync(file, text, { mode: 0o600 });

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'secrets-'));
  file = join(directory, 'web.secret');
  secrets = new Secrets(readSettings({ HOSTOPS_MCP_SECRET_DIR: directory }));
});
afterEach(() => rmSync(directory, { recursive: true }));

it.each([' a $b ', ' a $b \n', '\uFEFF a $b \r\n'])('reads %j', async (text) => {
  write(text);
  expect(await secrets.read('web')).toBe(' a $b ');
});

it('has nothing where there is no file', async () => {
  expect(await secrets.read('web')).toBeUndefined();
});

it.each([
  ['chmod 600', () => (write('x'), chmodSync(file, 0o640))],
  ['one line', () => write('x\ny\n')],
  ['one line', () => write('\n')],
  ['is a link', () => symlinkSync(join(directory, 'other'), file)],
  ['not a regular file', () => mkdirSync(file)],
])('refuses a bad file, saying %s', async (remedy, prepare) => {
  prepare();
  await expect(secrets.read('web')).rejects.toThrow(remedy);
});

it('keeps an alias inside the directory', () => {
  expect(() => secrets.path('../web')).toThrow('cannot name a secret file');
});
