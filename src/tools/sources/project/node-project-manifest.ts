import { readFile, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { decodeBytes } from '../../../common/text';
import {
  chooseBin,
  JAVASCRIPT,
  nodeOptionsIn,
  TYPESCRIPT,
} from '../../../sandbox/environments/node/commands';
import { dependenciesSchema } from '../../../sandbox/environments/node/package-lock';
import { LoadError } from '../../../sandbox/sandbox.errors';

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const RUNNERS = ['node', 'tsx', 'ts-node', 'ts-node-esm', 'bun'];
const USUAL_FILES = ['', 'dist/', 'build/', 'src/'].flatMap((directory) =>
  ['server', 'index', 'main'].flatMap((name) =>
    ['js', 'mjs', 'cjs', 'ts', 'mts'].map((extension) => `${directory}${name}.${extension}`),
  ),
);

const texts = z.record(z.string(), z.string());
const manifestSchema = dependenciesSchema.extend({
  name: z.string().default(''),
  main: z.string().optional().catch(undefined),
  bin: z.union([z.string(), texts]).optional(),
  scripts: texts.default({}),
  engines: z.object({ node: z.string().optional() }).optional().catch(undefined),
  overrides: z.record(z.string(), z.unknown()).optional(),
  workspaces: z.unknown().optional(),
});

/** A project's package.json. */
export type Manifest = z.output<typeof manifestSchema>;

/** A file that may be the server. */
export interface Candidate {
  readonly file: string;
  /** Whether the author named it, as opposed to a conventional name. It may exist only after the build. */
  readonly isDeclared: boolean;
  readonly nodeOptions?: readonly string[];
  readonly args?: readonly string[];
  /** As `NAME=VALUE`. */
  readonly variables?: readonly string[];
}

export async function readProjectFile(
  directory: string,
  name: string,
): Promise<string | undefined> {
  const path = join(directory, name);
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_FILE_BYTES) throw new LoadError(`${name} is larger than 16 MiB.`);
  return decodeBytes(await readFile(path));
}

export function parseManifest(text = '{}'): Manifest {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new LoadError(`package.json is not valid JSON: ${(error as Error).message}`);
  }
  const { data, error } = manifestSchema.safeParse(json);
  if (error) throw new LoadError(`package.json is not valid: ${z.prettifyError(error)}`);
  return data;
}

/** In the order in which they are tried, once the project is built. */
export function candidatesOf(manifest: Manifest, entry: string | undefined): Candidate[] {
  const { name, main, scripts, bin = {} } = manifest;
  const bins = typeof bin === 'string' ? { [name.replace(/^@[^/]+\//, '')]: bin } : bin;
  const chosen = chooseBin(name, bins, entry);
  const declared = (file: string | undefined): Candidate[] =>
    file === undefined ? [] : [{ file: posix.normalize(file), isDeclared: true }];
  if (entry !== undefined) return declared(chosen ?? entry);

  const started = parseStartScript(scripts.start ?? '');
  if (chosen === undefined && !started && Object.keys(bins).length > 0) {
    const names = Object.keys(bins).slice(0, 20).join(', ');
    throw new LoadError(`The project has several commands. Choose one as the entry: ${names}`);
  }
  return [
    ...declared(chosen),
    ...(started ? [started] : []),
    ...declared(main),
    ...USUAL_FILES.map((file) => ({ file, isDeclared: false })),
  ];
}

/** Reads the last command of a script such as `npm run build && node dist/index.js --stdio`. */
export function parseStartScript(script: string): Candidate | undefined {
  const command = script.split('&&').at(-1) ?? '';
  if (/[|;&<>$`\\()]/.test(command)) return undefined;
  const words = (command.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
  );
  const runner = words.findIndex((word) => RUNNERS.includes(word));
  const index = words.findIndex(
    (word, at) =>
      (JAVASCRIPT.test(word) || TYPESCRIPT.test(word)) &&
      !word.startsWith('-') &&
      !/^(-r|--require|--import|--loader)$/.test(words[at - 1] ?? ''),
  );
  if (runner < 0 || index < runner) return undefined;
  return {
    file: posix.normalize(words[index] as string),
    isDeclared: true,
    nodeOptions: nodeOptionsIn(words.slice(runner, index)),
    args: words.slice(index + 1),
    variables: words.slice(0, runner).filter((word) => /^\w+=/.test(word)),
  };
}
