import { Injectable } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { z } from 'zod';
import { attempt } from '../../common/attempt';
import { InvalidError } from '../../common/refusals';
import { kindOfAddress } from '../../common/source-address';
import type { Instance, ProgramOptions } from '../../sandbox/program';
import type { Declaration, StoredUpload } from '../../storage/uploads/stored-upload';
import { contentDefinitions, toolDefinitions } from '../schemas/tool-definitions';
import { FileSourceKind } from './file/file-source';
import { PackageSourceKind } from './package/package-source';
import { addPrefix, removePrefix, withPrefix } from './prefix';
import { ProjectSourceKind } from './project/project-source';
import { RemoteSourceKind } from './remote/remote-source';
import type { SourceKind } from './source-kind';
import type { SourceRequest } from './source-request.dto';
import { storedSource } from './stored-source';

export const SOURCE_KINDS = {
  file: FileSourceKind,
  project: ProjectSourceKind,
  package: PackageSourceKind,
  remote: RemoteSourceKind,
};

/** Where an upload's tools come from: the union of the sources that the kinds above take. */
export type Source = z.output<
  InstanceType<(typeof SOURCE_KINDS)[keyof typeof SOURCE_KINDS]>['schema']
>;

/** An upload, as far as its source goes. */
export type Sourced = Pick<StoredUpload, 'code' | 'declaration'> & {
  readonly metadata: Pick<StoredUpload['metadata'], 'source' | 'prefix'>;
};

interface SourceDetails {
  readonly entry?: string;
  readonly args?: string[];
  readonly archive?: string;
  readonly headers?: string[];
}

/** Dispatches each source to its kind, so that no other code needs to check the kind. */
@Injectable()
export class SourcesService {
  constructor(private readonly moduleRef: ModuleRef) {}

  async resolve(request: SourceRequest): Promise<Source> {
    const source = await this.kindNamed(kindOfAddress(request.source))?.resolve?.(request);
    if (source) return JSON.parse(JSON.stringify(source)) as Source;
    throw new InvalidError(
      'source must be pypi:NAME, npm:NAME, a git URL, archive:SHA256, or the http(s) URL of an MCP server.',
    );
  }

  /** Throws `InvalidError` where the stored form cannot be read. */
  of(upload: Sourced): { source: Source; kind: SourceKind<Source> } {
    const stored = storedSource(upload);
    const kind = this.kindNamed(stored.kind);
    if (!kind)
      throw new InvalidError(`A source of the kind "${stored.kind}" needs a later MCP Box.`);
    const { data: source, error } = kind.schema.safeParse(stored);
    if (error) throw new InvalidError(`Its source is not valid: ${z.prettifyError(error)}`);
    return { source, kind };
  }

  /** Undefined for a file, and for a source that cannot be read. */
  label(upload: Sourced): string | undefined {
    const found = this.ofNonFile(upload);
    return found?.kind.label(found.source);
  }

  /** What its label does not say. A header's value may be a credential, so only the names are given. */
  detailsOf(upload: Sourced): SourceDetails {
    const source = this.ofNonFile(upload)?.source;
    if (source?.kind === 'remote') return { headers: Object.keys(source.headers ?? {}) };
    if (source?.kind !== 'project' && source?.kind !== 'package') return {};
    return {
      entry: source.entry,
      args: source.args?.length ? source.args : undefined,
      archive: source.kind === 'project' ? source.archive : undefined,
    };
  }

  /** Finds out what the upload declares, and checks it. Stores and publishes nothing. */
  async describe(
    upload: Sourced,
    options: ProgramOptions,
    { replaces, upgrade }: { replaces?: Sourced; upgrade?: boolean } = {},
  ): Promise<Declaration> {
    const { source, kind } = this.of(upload);
    const previous = replaces && !upgrade ? this.previous(replaces, kind) : undefined;
    options.progress?.begin(kind.firstStage ?? 'Locking the versions of its packages');
    const { listings, ...lock } = await kind.describe(source, { ...options, previous, upgrade });
    const named = addPrefix(listings, upload.metadata.prefix);
    return { tools: toolDefinitions(named.tools), ...contentDefinitions(named), ...lock };
  }

  launch(upload: Sourced, options: ProgramOptions, declaration: Declaration): Instance {
    const { source, kind } = this.of(upload);
    const { prefix } = upload.metadata;
    return withPrefix(kind.launch(source, options, removePrefix(declaration, prefix)), prefix);
  }

  private ofNonFile(upload: Sourced): ReturnType<SourcesService['of']> | undefined {
    return storedSource(upload).kind === 'file' ? undefined : attempt(() => this.of(upload));
  }

  private previous(
    upload: Sourced,
    kind: SourceKind<Source>,
  ): { source: Source; declaration: Declaration } | undefined {
    const { data: source } = kind.schema.safeParse(storedSource(upload));
    if (!source || !upload.declaration) return undefined;
    return { source, declaration: removePrefix(upload.declaration, upload.metadata.prefix) };
  }

  private kindNamed(name = ''): SourceKind<Source> | undefined {
    if (!Object.hasOwn(SOURCE_KINDS, name)) return undefined;
    return this.moduleRef.get<SourceKind<Source>>(SOURCE_KINDS[name as keyof typeof SOURCE_KINDS]);
  }
}
