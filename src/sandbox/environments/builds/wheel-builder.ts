import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { LoadError } from '../../sandbox.errors';
import type { Build } from '../directory-cache';
import { formatGitUrl, type GitSource, isCommit } from '../git-source';
import { runCommand } from '../processes';
import { isPin, normaliseName } from '../requirement';
import type { BuiltWheel, Sdist, Uv } from '../uv';
import { explainBuildFailure } from './build-failure';
import { BuildError, type BuildStep } from './build-sandbox';
import { downloadSdist } from './sdist-download';

const METADATA_FILE = 'metadata.json';
const WHEEL_NAME = /^(\w[\w.]{0,99})-(\d[\w.!+]{0,99})(?:-[\w.]{1,100}){3,4}\.whl$/;
/** What PEP 517 prescribes for a project that names no backend. */
const LEGACY = { requires: ['setuptools>=40.8.0'], backend: 'setuptools.build_meta:__legacy__' };

const strings = z.array(z.string());
const pyproject = z.object({
  'build-system': z
    .object({ requires: strings, 'build-backend': z.string(), 'backend-path': strings })
    .partial()
    .optional(),
});
const answers = {
  commit: z.object({ commit: z.string().refine(isCommit) }),
  clone: z.object({}),
  snapshot: z.object({}),
  read: z.object({ pyproject: z.string() }),
  wheel: z.union([z.object({ requires: strings }), z.object({ wheel: z.string() })]),
};
const dependencies = z.object({ requires: strings, extras: strings, python: z.string().nullish() });

/** What the builder needs of the environments and of the backend. */
export interface BuildServices {
  /** The guest's code, on the host. */
  guest(): Promise<string>;
  readonly maxBytes: number;
  /** The cache's entry for that source, which `fill` makes where it is missing. */
  cached(source: string, title: string, fill: (build: Build) => Promise<void>): Promise<string>;
  /** Runs guest/box_build/main.py in a sandbox, with the packages that the source `needs`. */
  run(
    request: object,
    files: Omit<BuildStep, 'command'>,
    needs?: { readonly source: string; readonly requirements: readonly string[] },
  ): Promise<unknown>;
}

/** What to build, and which package and version the result must be. */
interface Source {
  /** Changes whenever the content may have changed. */
  readonly id: string;
  readonly label: string;
  readonly subdirectory?: string;
  readonly expected?: { readonly name: string; readonly version: string };
  fetch(archive: string): Promise<unknown>;
}

/**
 * Turns sources into wheels, each in a cache entry of its own. A wheel depends on nothing but its
 * source and the interpreter, and only an environment that asks for that source is offered it.
 */
export class WheelBuilder {
  constructor(private readonly services: BuildServices) {}

  /** Asks the repository which commit the ref is now. */
  async lock(git: GitSource): Promise<GitSource> {
    if (isCommit(git.ref)) return git;
    const action = `Looking up ${formatGitUrl(git)}`;
    const { commit } = await this.step(action, 'commit', { url: git.url, ref: git.ref ?? 'HEAD' });
    return { ...git, ref: commit };
  }

  /** Writes the source's files to `output`, as a tar.gz with that top folder. Returns the commit. */
  async snapshot(git: GitSource, topFolder: string, output: string): Promise<string> {
    const { url, ref: commit = '', subdirectory = '' } = await this.lock(git);
    const request = { url, commit, subdirectory, topFolder };
    await this.step(`Fetching ${formatGitUrl(git)}`, 'snapshot', request, { output });
    return commit;
  }

  fromGit(uv: Uv, git: GitSource): Promise<BuiltWheel> {
    const id = formatGitUrl(git);
    const fetch = (output: string): Promise<unknown> =>
      this.step(`Cloning ${id}`, 'clone', { url: git.url, commit: git.ref }, { output });
    return this.build(uv, { id, label: id, subdirectory: git.subdirectory, fetch });
  }

  fromSdist(uv: Uv, sdist: Sdist): Promise<BuiltWheel> {
    const label = `${sdist.name} ${sdist.version}`;
    const { maxBytes } = this.services;
    return this.build(uv, {
      id: `${label} ${sdist.sha256 ?? sdist.url}`,
      label,
      expected: sdist,
      fetch: async (path) =>
        downloadSdist(uv, await this.services.guest(), sdist, { path, maxBytes }),
    });
  }

  private async build(uv: Uv, source: Source): Promise<BuiltWheel> {
    const action = `Building ${source.label}`;
    const directory = await this.services.cached(source.id, action, async ({ output, scratch }) => {
      const files = { input: join(scratch, 'source'), output: join(scratch, 'wheel') };
      await source.fetch(files.input);
      const file = await this.runBackend(action, source, files);
      const identity = identify(action, file, source.expected);
      const metadata = { ...identity, ...(await this.inspect(action, uv, files.output)) };
      await rename(files.output, join(output, file));
      await writeFile(join(output, METADATA_FILE), JSON.stringify(metadata), { flush: true });
    });
    const metadata = await readFile(join(directory, METADATA_FILE), 'utf8');
    return { ...(JSON.parse(metadata) as BuiltWheel), directory };
  }

  /** Follows PEP 517, and returns the wheel's name. Build requirements are installed from outside. */
  private async runBackend(
    action: string,
    { id, subdirectory = '.' }: Source,
    files: { input: string; output: string },
  ): Promise<string> {
    const read = await this.step(action, 'read', { subdirectory }, { input: files.input });
    const project = attempt(() => pyproject.parse(parse(read.pyproject)));
    if (!project) throw new LoadError(`${action} failed: its pyproject.toml is not valid.`);
    const {
      'build-backend': backend = LEGACY.backend,
      'backend-path': backendPath = [],
      requires = LEGACY.requires,
    } = project['build-system'] ?? {};

    let requirements = requires;
    for (const askForMore of [true, false]) {
      const request = { subdirectory, backend, backendPath, askForMore };
      const answer = await this.step(action, 'wheel', request, files, { source: id, requirements });
      if ('wheel' in answer) return answer.wheel;
      requirements = [...requires, ...answer.requires];
    }
    throw new LoadError(`${action} failed: it made no wheel.`);
  }

  private async inspect(action: string, uv: Uv, wheel: string): Promise<object> {
    const script = join(await this.services.guest(), 'box_build', 'inspect_wheel.py');
    const { stdout, stderr } = await runCommand(
      [uv.python, '-I', '-S', '-B', script, wheel, String(this.services.maxBytes)],
      { cwd: '/', env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH }, signal: uv.signal },
    );
    const found = attempt(() => dependencies.parse(JSON.parse(stdout)));
    if (found) return found;
    throw new LoadError(`${action} failed: its wheel is refused. ${stderr.trim().slice(-500)}`);
  }

  private async step<Name extends keyof typeof answers>(
    action: string,
    step: Name,
    request: object,
    files: Omit<BuildStep, 'command'> = {},
    needs?: Parameters<BuildServices['run']>[2],
  ): Promise<z.output<(typeof answers)[Name]>> {
    try {
      const answer = await this.services.run({ step, ...request }, files, needs);
      const { data } = answers[step].safeParse(answer);
      if (data) return data as z.output<(typeof answers)[Name]>;
      throw new BuildError('gave no usable answer', '');
    } catch (error) {
      if (error instanceof BuildError) throw explainBuildFailure(action, error);
      if (!(error instanceof LoadError)) throw error;
      throw new LoadError(`${action} failed. ${error.message}`);
    }
  }
}

/** Checks the name and version, so that a wheel cannot impersonate another package. */
function identify(
  action: string,
  file: string,
  expected: Source['expected'],
): { name: string; version: string } {
  const [, written = '', version = ''] = WHEEL_NAME.exec(file) ?? [];
  const name = normaliseName(written.toLowerCase());
  const short = (text: string): string => text.replace(/(\.0)+$/, '');
  const isExpected =
    !expected || (expected.name === name && short(expected.version) === short(version));
  if (isPin(`${name}==${version}`) && isExpected) return { name, version };
  throw new LoadError(
    `${action} failed: it made ${JSON.stringify(file.slice(0, 200))}, which is not a wheel of that package.`,
  );
}
