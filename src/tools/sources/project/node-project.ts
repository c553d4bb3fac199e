import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { intersects, validRange } from 'semver';
import { sha256 } from '../../../common/sha256';
import {
  commandFor,
  inApp,
  isFile,
  JAVASCRIPT,
  TYPESCRIPT,
} from '../../../sandbox/environments/node/commands';
import {
  type NodeApp,
  NodeEnvironmentsService,
} from '../../../sandbox/environments/node/node-environments.service';
import {
  dependenciesSchema,
  engineWarnings,
  type PackageLock,
  parseLock,
  pinsOf,
  type Requirements,
} from '../../../sandbox/environments/node/package-lock';
import type { Instance, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { Description, Lock } from '../source-kind';
import {
  type Candidate,
  candidatesOf,
  type Manifest,
  parseManifest,
  readProjectFile,
} from './node-project-manifest';
import type { Project, ProjectLanguage, ProjectOptions } from './project-language';

const LABEL = "the project's dependencies";
const TSX_RANGE = '^4.19.0';
const TSX_LOADER = 'node_modules/tsx/dist/loader.mjs';
const OTHER_LOCKS = ['yarn.lock', 'pnpm-lock.yaml', 'bun.lock', 'bun.lockb'];

/** A project with a package.json, in JavaScript or TypeScript. It runs as a stdio server. */
@Injectable()
export class NodeProject implements ProjectLanguage {
  readonly isStdio = true;

  constructor(
    private readonly sandbox: SandboxService,
    private readonly node: NodeEnvironmentsService,
  ) {}

  /** Python is asked first, so a project with both a Python server and a package.json runs as Python. */
  async claims({ entry, directory }: Project): Promise<boolean> {
    if (entry && (JAVASCRIPT.test(entry) || TYPESCRIPT.test(entry))) return true;
    return existsSync(join(await directory(), 'package.json'));
  }

  async describe(project: Project, options: ProjectOptions): Promise<Description> {
    this.sandbox.assertSupports('stdio', 'app');
    const root = await project.directory();
    const manifest = parseManifest(await readProjectFile(root, 'package.json'));
    const candidates = candidatesOf(manifest, project.entry);
    const lock = await this.lock(project, manifest, candidates, options.previous);
    const built = await this.node.install(lock, appOf(project));
    const start = await startCommand(built, candidates);
    const lockfile = JSON.stringify({ ...lock, mcpBox: { ...lock.mcpBox, start } });
    const program = this.node.program(appOf(project, lockfile), options);
    const listings = await this.sandbox.inspect(program).catch((error: unknown) => {
      if (!(error instanceof LoadError)) throw error;
      throw new LoadError([error.message, ...engineWarnings(lock)].join('\n'));
    });
    if (Object.values(listings).flat().length > 0)
      return { pins: pinsOf(lock), lockfile, listings };
    throw new LoadError('The project declares no tool, resource or prompt.');
  }

  warnings({ lockfile }: Lock): string[] {
    const lock = parseLock(lockfile);
    return lock ? [...(lock.mcpBox.warnings ?? []), ...engineWarnings(lock)] : [];
  }

  launch(project: Project, options: ProgramOptions, { lockfile }: Lock): Instance {
    return this.sandbox.instance(this.node.program(appOf(project, lockfile), options));
  }

  /** Does not ask the registry where only the source has changed. */
  private async lock(
    project: Project,
    manifest: Manifest,
    candidates: readonly Candidate[],
    previous: Lock | undefined,
  ): Promise<PackageLock> {
    const root = await project.directory();
    const requirements: Requirements = {
      ...dependenciesSchema.parse(manifest),
      overrides: manifest.overrides,
    };
    if (await needsTsx(root, manifest, candidates)) addTsx(requirements);
    const own = await ownLock(root);
    const inputs = sha256(JSON.stringify([requirements, own]));
    const earlier = parseLock(previous?.lockfile);
    const lock =
      earlier?.mcpBox.inputs === inputs
        ? earlier
        : await this.resolve(requirements, own ?? earlier);
    const warnings = ignoredSettings(root, manifest, own !== undefined);
    return {
      ...lock,
      mcpBox: {
        ...lock.mcpBox,
        inputs,
        project: project.archive,
        node: manifest.engines?.node,
        warnings,
      },
    };
  }

  /** Yarn and pnpm allow peers that conflict, as may a project's .npmrc, which is never uploaded. */
  private async resolve(requirements: Requirements, kept?: PackageLock): Promise<PackageLock> {
    try {
      return await this.node.resolve(LABEL, requirements, kept);
    } catch (error) {
      if (!(error instanceof LoadError && error.message.includes('ERESOLVE'))) throw error;
      return this.node.resolve(LABEL, { ...requirements, legacyPeerDeps: true }, kept);
    }
  }
}

function appOf({ args, directory }: Project, lockfile?: string): NodeApp {
  return { label: LABEL, lockfile, args, files: directory };
}

async function ownLock(root: string): Promise<PackageLock | undefined> {
  for (const name of ['npm-shrinkwrap.json', 'package-lock.json']) {
    const text = await readProjectFile(root, name);
    if (text === undefined) continue;
    const lock = parseLock(text);
    if (lock) return lock;
    throw new LoadError(
      `${name} is damaged, or from npm 6 or earlier. Run "npm install" to write it again.`,
    );
  }
  return undefined;
}

function ignoredSettings(root: string, { workspaces }: Manifest, hasLock: boolean): string[] {
  const otherLock = !hasLock && OTHER_LOCKS.find((name) => existsSync(join(root, name)));
  return [
    otherLock &&
      `${otherLock} is not read, so the versions are the newest that package.json allows. To choose them, add a package-lock.json.`,
    workspaces !== undefined &&
      "The dependencies of the project's workspaces are not installed. Add the server's own directory.",
  ].filter((warning) => typeof warning === 'string');
}

/** Whether the server will be a TypeScript file, as far as that shows before the build. */
async function needsTsx(
  root: string,
  { scripts }: Manifest,
  candidates: readonly Candidate[],
): Promise<boolean> {
  const isBuilt = Boolean(scripts.build ?? scripts.prepare);
  for (const { file, isDeclared } of candidates) {
    const mayBeBuilt = isBuilt && isDeclared && file.includes('/');
    if (mayBeBuilt || (await hasFile(root, file))) return TYPESCRIPT.test(file);
  }
  return false;
}

/** Node 20 cannot run TypeScript, and later ones run only a part of the language. */
function addTsx(requirements: Requirements): void {
  const { dependencies, devDependencies } = requirements;
  const range = validRange(devDependencies?.tsx ?? dependencies?.tsx);
  if (range && intersects(range, '>=4')) return;
  requirements.devDependencies = { ...devDependencies, tsx: TSX_RANGE };
}

async function hasFile(root: string, file: string): Promise<boolean> {
  return !/^(\.\.)?\//.test(file) && isFile(join(root, file));
}

async function startCommand(built: string, candidates: readonly Candidate[]): Promise<string[]> {
  for (const { file, nodeOptions = [], args = [], variables = [] } of candidates) {
    if (!(await hasFile(built, file))) continue;
    if (TYPESCRIPT.test(file) && existsSync(join(built, TSX_LOADER))) {
      // tsx would look for it in the working directory.
      const config = existsSync(join(built, 'tsconfig.json'))
        ? [`TSX_TSCONFIG_PATH=${inApp('tsconfig.json')}`]
        : [];
      const node = ['node', ...nodeOptions, '--import', inApp(TSX_LOADER)];
      return ['env', ...variables, ...config, ...node, inApp(file), ...args];
    }
    if (TYPESCRIPT.test(file)) continue;
    const [program = '', ...rest] = await commandFor(built, file);
    const environment = variables.length > 0 ? ['env', ...variables] : [];
    return [...environment, program, ...nodeOptions, ...rest, ...args];
  }
  throw await noEntry(built, candidates);
}

async function noEntry(built: string, candidates: readonly Candidate[]): Promise<LoadError> {
  const missing = candidates.find(({ isDeclared }) => isDeclared)?.file;
  const problem = missing
    ? `The project has no file ${missing}. What git ignores is not uploaded, so a "build" script must make it.`
    : 'package.json has no "bin", "main" or simple "start" script.';
  const scripts: string[] = [];
  for (const directory of ['', 'src', 'dist', 'build']) {
    const names = await readdir(join(built, directory)).catch(() => []);
    const found = names.filter((name) => JAVASCRIPT.test(name) || TYPESCRIPT.test(name));
    scripts.push(...found.map((name) => join(directory, name)));
  }
  const choice = scripts.length > 0 ? `: ${scripts.slice(0, 20).join(', ')}` : '.';
  return new LoadError(`${problem} Choose the server's file as the entry${choice}`);
}
