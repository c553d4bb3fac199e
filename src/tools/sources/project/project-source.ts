import { Injectable, type Type } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { z } from 'zod';
import { InvalidError } from '../../../common/refusals';
import type { Instance, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import { ARCHIVE_HASH } from '../../../storage/archives/archives.repository';
import type { DescribeOptions, Description, Lock, SourceKind } from '../source-kind';
import type { SourceRequest } from '../source-request.dto';
import { formatGitAddress, originOf, parseGitAddress } from './archive/git-address';
import { ArchivesService } from './archives.service';
import { NodeProject } from './node-project';
import type { Project, ProjectLanguage } from './project-language';
import { PythonProject } from './python/python-project';

/** In the order in which they are asked. Each is a provider, and its name is stored in locks. */
export const PROJECT_LANGUAGES: Record<string, Type<ProjectLanguage>> = {
  python: PythonProject,
  node: NodeProject,
};

const projectSource = z.object({
  kind: z.literal('project'),
  archive: z.string().regex(ARCHIVE_HASH),
  /** Only a label. */
  origin: z.string().optional(),
  /** The git URL that the server fetched. As a request's `source`, it fetches the ref again. */
  git: z.string().optional(),
  entry: z.string().optional(),
  args: z.array(z.string()).optional(),
});

/** A directory of files, kept as an archive. */
export type ProjectSource = z.output<typeof projectSource>;

@Injectable()
export class ProjectSourceKind implements SourceKind<ProjectSource> {
  readonly schema = projectSource;

  constructor(
    private readonly archives: ArchivesService,
    private readonly sandbox: SandboxService,
    private readonly moduleRef: ModuleRef,
  ) {}

  async resolve(request: SourceRequest): Promise<ProjectSource> {
    const { source, origin, entry, args, headers, oauth } = request;
    if (headers ?? oauth)
      throw new InvalidError('headers and oauth are for a remote server, not for a project.');
    this.sandbox.assertSupports('app');
    const files = await this.filesAt(source);
    return { kind: 'project', origin, ...files, entry, args: args?.length ? [...args] : undefined };
  }

  async refetch(source: ProjectSource): Promise<ProjectSource> {
    const { git, entry, args } = source;
    return git ? this.resolve({ source: git, entry, args }) : source;
  }

  private async filesAt(
    address: string,
  ): Promise<Pick<ProjectSource, 'archive' | 'origin' | 'git'>> {
    if (!address.startsWith('archive:')) {
      const git = parseGitAddress(address);
      const { hash, commit } = await this.archives.saveRepository(git);
      return { archive: hash, origin: originOf(git, commit), git: formatGitAddress(git) };
    }
    const archive = address.slice('archive:'.length);
    if (!ARCHIVE_HASH.test(archive))
      throw new InvalidError('source must be the archive:SHA256 that POST /api/v1/archives gave.');
    // The cache may still have files whose archive is gone, and another replica would not.
    await this.archives.read(archive);
    return { archive };
  }

  label({ origin, archive }: ProjectSource): string {
    return origin ?? `archive:${archive.slice(0, 12)}`;
  }

  async describe(
    source: ProjectSource,
    { previous, ...options }: DescribeOptions<ProjectSource>,
  ): Promise<Description> {
    this.sandbox.assertSupports('app');
    const project = this.project(source);
    const earlier = previous && splitLock(previous.declaration);
    for (const name of Object.keys(PROJECT_LANGUAGES)) {
      const language = this.language(name);
      if (!(await language.claims(project))) continue;
      const lock = earlier?.name === name ? earlier.lock : undefined;
      const found = await language.describe(project, { ...options, previous: lock });
      return { ...found, lockfile: `${name}\n${found.lockfile ?? ''}` };
    }
    throw new LoadError('The project has no Python file and no package.json.');
  }

  warnings(_: ProjectSource, stored: Lock): string[] {
    const { name, lock } = splitLock(stored);
    return this.findLanguage(name)?.warnings?.(lock) ?? [];
  }

  isStdio(_: ProjectSource, stored?: Lock): boolean {
    return Boolean(stored && this.findLanguage(splitLock(stored).name)?.isStdio);
  }

  launch(source: ProjectSource, options: ProgramOptions, stored: Lock): Instance {
    const { name, lock } = splitLock(stored);
    return this.language(name).launch(this.project(source), options, lock);
  }

  private project({ archive, entry, args = [] }: ProjectSource): Project {
    const directory = (): Promise<string> => this.archives.directoryOf(archive);
    return { archive, entry, args, directory, read: () => this.archives.read(archive) };
  }

  private findLanguage(name: string): ProjectLanguage | undefined {
    const provider = Object.hasOwn(PROJECT_LANGUAGES, name) && PROJECT_LANGUAGES[name];
    return provider ? this.moduleRef.get(provider) : undefined;
  }

  private language(name: string): ProjectLanguage {
    const language = this.findLanguage(name);
    if (language) return language;
    throw new LoadError("The project's stored lock cannot be read. Add the project again.");
  }
}

/** The first line of a project's `lockfile` names its language. The rest is that language's own. */
function splitLock({ pins, lockfile = '' }: Lock): { name: string; lock: Lock } {
  const [name = ''] = lockfile.split('\n', 1);
  return { name, lock: { pins, lockfile: lockfile.slice(name.length + 1) || undefined } };
}
