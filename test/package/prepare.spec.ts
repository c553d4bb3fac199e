import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bin, files, name, scripts, version } from '../../package.json';
import { tempDirectory } from '../support/box';
import { commitAll, npm, run } from './commands';

// The real scripts, in a checkout so small that installing and building it take no time.
let directory, checkout, prefix;

function write(path, text) {
  mkdirSync(dirname(join(checkout, path)), { recursive: true });
  writeFileSync(join(checkout, path), text, { mode: 0o755 });
}

const builds = () => readFileSync(join(directory, 'builds'), 'utf8').length;
const runInstalled = () => run(directory, join(prefix, 'bin', 'mcp-box'));

beforeEach(() => {
  directory = tempDirectory();
  checkout = join(directory, 'checkout');
  prefix = join(directory, 'prefix');
  const devDependencies = { cli: 'file:cli' };
  const cli = { name: 'cli', version, bin: { nest: 'nest' } };
  const packages = {
    '': { name, version, devDependencies },
    cli: { ...cli, dev: true },
    'node_modules/cli': { resolved: 'cli', link: true },
  };
  cpSync('scripts', join(checkout, 'scripts'), { recursive: true });
  write(
    'package.json',
    JSON.stringify({
      name,
      version,
      bin,
      files,
      scripts: { ...scripts, build: scripts.build.replace(/node \S+ && /g, '') },
      devDependencies,
    }),
  );
  write('package-lock.json', JSON.stringify({ lockfileVersion: 3, packages }));
  write('cli/package.json', JSON.stringify(cli));
  write(
    'cli/nest',
    `#!/bin/sh\nprintf . >>'${directory}/builds'\nrm -rf dist; mkdir dist; cat src/main.js >dist/main.js`,
  );
  write('nest-cli.json', '{}');
  write('tsconfig.json', '{}');
  write('src/main.js', '#!/usr/bin/env node\nconsole.log("runs")');
  write('../builds', '');
});

afterEach(() => rmSync(directory, { recursive: true }));

test.each(['ci', 'ci --omit=dev', 'install'])('npm %s builds nothing', async (command) => {
  await npm(checkout, ...command.split(' '));
  expect(builds()).toBe(0);
});

test('npm ci needs only the manifests, as in the first layer of an image', async () => {
  rmSync(join(checkout, 'scripts'), { recursive: true });
  await npm(checkout, 'ci');
  expect(existsSync(join(checkout, 'node_modules', '.bin', 'nest'))).toBe(true);
});

test('npm pack builds a fresh clone, and keeps its JSON clean', async () => {
  const [packed] = JSON.parse(await npm(checkout, 'pack', '--dry-run', '--json'));
  expect(packed.files.map((file) => file.path)).toEqual(['dist/main.js', 'package.json']);
  expect(builds()).toBe(1);
});

test('a global link to a clone still runs after a rebuild', async () => {
  await npm(checkout, 'install', '--global', '--prefix', prefix, '.');
  await npm(checkout, 'run', 'build');
  expect(await runInstalled()).toBe('runs\n');
});

test('a global install from git is refused, with a remedy that works', async () => {
  const url = await commitAll(checkout);
  const install = (spec) => npm(directory, 'install', '--global', '--prefix', prefix, spec);
  await expect(install(url)).rejects.toThrow('npm pack URL && npm install -g');
  await npm(directory, 'pack', url);
  await install(`./${name}-${version}.tgz`);
  expect(await runInstalled()).toBe('runs\n');
  expect(builds()).toBe(1);
});
