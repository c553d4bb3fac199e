// Bundles the browser's part of the console into dist/console/assets.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';

const root = resolve(import.meta.dirname, '../../..');
const outdir = join(root, 'dist/console/assets');

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['main.tsx', 'api-docs.ts', 'style.css', 'icon.svg'].map((name) =>
    join(import.meta.dirname, name),
  ),
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  loader: { '.svg': 'copy', '.woff2': 'file' },
  metafile: true,
  logLevel: 'warning',
});

// The bundled packages ask that their licences travel with them.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
);
const licences = [...packages].sort().map((path) => {
  const files = readdirSync(join(root, path)).filter((name) =>
    /^(licen[cs]e|notice)|es-bundle\.js\.LICENSE/i.test(name),
  );
  const name = path.split('node_modules/').at(-1);
  if (files.length === 0) throw new Error(`${name} is bundled, but has no licence file.`);
  return [name, ...files.map((file) => readFileSync(join(root, path, file), 'utf8'))].join('\n\n');
});
writeFileSync(join(outdir, 'licences.txt'), licences.join('\n\n'));
