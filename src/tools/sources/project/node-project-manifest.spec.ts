import { candidatesOf, parseManifest, parseStartScript } from './node-project-manifest';

it.each([
  ['node ./dist/index.js', { file: 'dist/index.js', args: [] }],
  ['npm run build && node a.mjs --name "a b"', { file: 'a.mjs', args: ['--name', 'a b'] }],
  ['npx tsx watch src/a.ts', { file: 'src/a.ts' }],
  ['node -r ./setup.js --env-file=.env --no-warnings a.js', { nodeOptions: ['--no-warnings'] }],
  ['cross-env MODE=stdio node a.js', { variables: ['MODE=stdio'] }],
])('reads the start script %s', (script, expected) => {
  expect(parseStartScript(script)).toMatchObject(expected);
});

it.each(['', 'next start', 'node a.js | tee log', 'node $FILE.js'])('leaves %j alone', (script) => {
  expect(parseStartScript(script)).toBeUndefined();
});

it.each([
  [{ bin: './a.js', main: 'b.js' }, undefined, 'a.js'],
  [{ name: '@team/b', bin: { a: 'a.js', b: 'b.js' } }, undefined, 'b.js'],
  [{ bin: { a: 'a.js', b: 'b.js' } }, 'a', 'a.js'],
  [{ bin: 'a.js' }, './src/c.ts', 'src/c.ts'],
  [{ main: 'b.js', scripts: { start: 'node c.js' } }, undefined, 'c.js'],
  [{ main: 'b.js' }, undefined, 'b.js'],
  [{}, undefined, 'server.js'],
])('starts %j with the entry %s from %s', (manifest, entry, file) => {
  expect(candidatesOf(parseManifest(JSON.stringify(manifest)), entry)[0]?.file).toBe(file);
});

it('lists the commands where none stands out', () => {
  const manifest = parseManifest('{"bin": {"a": "a.js", "b": "b.js"}}');
  expect(() => candidatesOf(manifest, undefined)).toThrow('as the entry: a, b');
});
