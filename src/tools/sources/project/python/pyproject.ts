import { posix } from 'node:path';
import { z } from 'zod';
import { pathFrom, type ProjectTree } from './project-tree';

const strings = z.array(z.string());
const oneOrMore = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess((value) => [value].flat(), z.array(item));
const table = <Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodOptional<ReturnType<z.ZodObject<Shape>['partial']>> =>
  z.object(shape).partial().optional() as never;
/** For another tool's settings, which may have forms that do not matter here. */
const lenient = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined);

/** Where a package comes from, as `tool.uv.sources` and Poetry write it. */
const packageSource = z
  .object({
    git: z.string(),
    rev: z.string(),
    tag: z.string(),
    branch: z.string(),
    subdirectory: z.string(),
    path: z.string(),
    url: z.string(),
    index: z.string(),
    workspace: z.boolean(),
    marker: z.string(),
  })
  .partial();
export type PackageSource = z.output<typeof packageSource>;

const poetryDependency = z.preprocess(
  (value) => (typeof value === 'string' ? { version: value } : value),
  packageSource
    .extend({
      version: z.string(),
      extras: strings,
      optional: z.boolean(),
      python: z.string(),
      platform: z.string(),
      markers: z.string(),
    })
    .partial(),
);
export type PoetryDependency = z.output<typeof poetryDependency>;

const packageList = table({ packages: lenient(strings) });
const pyproject = z.object({
  project: table({
    name: z.string(),
    version: z.string(),
    'requires-python': z.string(),
    dependencies: strings,
    'optional-dependencies': z.record(z.string(), strings),
    dynamic: strings,
    scripts: z.record(z.string(), z.string()),
  }),
  tool: table({
    uv: table({
      sources: z.record(z.string(), oneOrMore(packageSource)),
      'build-backend': table({ 'module-root': z.string() }),
    }),
    setuptools: table({
      'package-dir': z.record(z.string(), z.string()),
      packages: lenient(z.object({ find: table({ where: strings }) })),
      dynamic: table({ dependencies: table({ file: oneOrMore(z.string()) }) }),
    }),
    hatch: table({
      build: table({ packages: lenient(strings), targets: table({ wheel: packageList }) }),
      metadata: table({ hooks: table({ requirements_txt: table({ files: strings }) }) }),
    }),
    poetry: table({
      name: z.string(),
      version: z.string(),
      dependencies: z.record(z.string(), oneOrMore(poetryDependency)),
      scripts: z.record(z.string(), lenient(z.string())),
      packages: z.array(z.object({ from: z.string().optional() })),
    }),
  }),
});
export type Pyproject = z.output<typeof pyproject>;

/** Empty where the folder has none. */
export async function readPyproject(tree: ProjectTree, folder = ''): Promise<Pyproject> {
  return (await tree.toml(posix.join(folder, 'pyproject.toml'), pyproject)) ?? {};
}

export function nameOf({ project, tool }: Pyproject): string | undefined {
  return project?.name ?? tool?.poetry?.name;
}

/** Each command's name, and its `module:function`. */
export function consoleScripts({ project, tool }: Pyproject): Map<string, string> {
  const scripts = Object.entries({ ...tool?.poetry?.scripts, ...project?.scripts });
  return new Map(
    scripts.flatMap(([name, target]) => (target ? [[name, target.replace(/\s|\[.*/g, '')]] : [])),
  );
}

/** The folders that an editable install of the project in `folder` would make importable, and that one. */
export function importRoots(tree: ProjectTree, folder: string, { tool }: Pyproject): string[] {
  const { setuptools, hatch, poetry, uv } = tool ?? {};
  const hatchPackages = hatch?.build?.targets?.wheel?.packages ?? hatch?.build?.packages ?? [];
  const written = [
    setuptools?.['package-dir']?.[''],
    ...(setuptools?.packages?.find?.where ?? []),
    ...hatchPackages.map((path) => posix.dirname(path)),
    ...(poetry?.packages ?? []).map(({ from }) => from),
    uv?.['build-backend']?.['module-root'],
    'src',
    '.',
  ];
  return written
    .flatMap((path) => (path === undefined ? [] : (pathFrom(folder, path) ?? [])))
    .filter((path) => tree.hasFolder(path));
}

/** The requirement files from which a build backend would take the dependencies. */
export function dependencyFiles({ project, tool }: Pyproject): string[] {
  if (!project?.dynamic?.includes('dependencies')) return [];
  const { setuptools, hatch } = tool ?? {};
  return (
    setuptools?.dynamic?.dependencies?.file ?? hatch?.metadata?.hooks?.requirements_txt?.files ?? []
  );
}

/** The end of a requirement for a package from git, as pip writes it. */
export function gitUrlOf({ git = '', rev, tag, branch, subdirectory }: PackageSource): string {
  const ref = rev ?? tag ?? branch;
  const url = git.replace(/^git\+/, '');
  return `git+${url}${ref ? `@${ref}` : ''}${subdirectory ? `#subdirectory=${subdirectory}` : ''}`;
}
