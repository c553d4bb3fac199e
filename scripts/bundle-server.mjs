// Joins the compiled server and the libraries that every start needs into one file.
// Node then finds and reads one file instead of 1,600, which about halves the time of a start.
import { readFile, writeFile } from 'node:fs/promises';
import { dirname, relative, resolve } from 'node:path';
import { build } from 'esbuild';

const OUTPUT = resolve('dist/cli');
const COMMANDS = ['serve', 'stdio'];

/** Loaded only when needed, or reading files that lie beside them. */
const LEFT_OUT = [
  'typeorm',
  'pg',
  'e2b',
  '@e2b/code-interpreter',
  'jose',
  'node-sqlite3-wasm',
  'jsonc-parser',
];

const unmoved = {
  name: 'unmoved',
  setup(bundler) {
    // Our modules find the guest, the migrations and their threads from where they were compiled to.
    bundler.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      if (!path.startsWith(resolve('dist'))) return undefined;
      const directory = `require('node:path').join(__dirname, ${JSON.stringify(relative(OUTPUT, dirname(path)))})`;
      return { contents: (await readFile(path, 'utf8')).replaceAll('__dirname', directory) };
    });
    // Nest names many optional packages that we do not install.
    bundler.onResolve({ filter: /^[^./]/ }, async ({ path, pluginData, ...from }) => {
      if (pluginData || !from.importer.includes('node_modules')) return undefined;
      const { errors } = await bundler.resolve(path, {
        kind: from.kind,
        resolveDir: from.resolveDir,
        pluginData: true,
      });
      return errors.length > 0 ? { path, external: true } : undefined;
    });
  },
};

await build({
  stdin: {
    contents: COMMANDS.map(
      (name) => `exports.${name} = require('./${name}.command.js').${name};`,
    ).join('\n'),
    resolveDir: OUTPUT,
  },
  outfile: `${OUTPUT}/server.bundle.js`,
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Not keepNames: it names each closure as it is made, which costs a quick call a sixth of its time.
  // A script that is run from its cached bytecode can only require.
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  lineLimit: 160,
  external: LEFT_OUT,
  define: { 'import.meta.url': 'importMetaUrl' },
  banner: { js: "const importMetaUrl = require('node:url').pathToFileURL(__filename).href;" },
  plugins: [unmoved],
  logLevel: 'warning',
});

for (const name of COMMANDS) {
  await writeFile(
    `${OUTPUT}/${name}.command.js`,
    `exports.${name} = require('./load-bundle.js').loadBundle().exports.${name};\n`,
  );
}

// Made after a run, so that it also holds the functions that loading the modules has compiled.
const { CODE_CACHE, loadBundle } = await import('../dist/cli/load-bundle.js');
await writeFile(CODE_CACHE, loadBundle().script.createCachedData());

// The command line too, in place: finding its fifty files would be a third of a command's time.
const loadedLater = {
  name: 'loaded-later',
  setup(bundler) {
    bundler.onResolve(
      { filter: /\/((serve|stdio|backup)\.command|machine-checks)\.js$/ },
      (from) => ({
        path: `./${relative(OUTPUT, resolve(from.resolveDir, from.path))}`,
        external: true,
      }),
    );
  },
};

await build({
  entryPoints: [`${OUTPUT}/program.js`],
  outfile: `${OUTPUT}/program.js`,
  allowOverwrite: true,
  bundle: true,
  platform: 'node',
  target: 'node20',
  plugins: [loadedLater, unmoved],
  logLevel: 'warning',
});
