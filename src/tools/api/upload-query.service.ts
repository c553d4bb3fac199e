import { Injectable } from '@nestjs/common';
import { type Caller, may } from '../../access/caller';
import { KeysService } from '../../access/keys/keys.service';
import { type Page, pageOf, type PageQuery } from '../../http/page.dto';
import { DisksService } from '../../sandbox/limits/disks.service';
import { Store } from '../../storage/store';
import type { StoredUpload } from '../../storage/uploads/stored-upload';
import { UploadsRepository, type Version } from '../../storage/uploads/uploads.repository';
import { rollbackTarget } from '../lifecycle/next-version';
import { edits, requireUpload } from '../lifecycle/rights';
import type { SavedUpload } from '../lifecycle/versions.service';
import { withDefaults } from '../policy/policy.dto';
import { PublisherService } from '../publishing/publisher.service';
import { forClients } from '../schemas/client-schema';
import { type Sourced, SourcesService } from '../sources/sources.service';
import { storedSource } from '../sources/stored-source';
import { etagOf, needsKey, type Upload, withCheckedPolicy } from '../upload';
import type {
  ListQuery,
  SavedUploadResponse,
  UploadContents,
  UploadDetail,
  UploadSummary,
  VersionDetail,
  VersionSummary,
} from './uploads.dto';

/**
 * Uploads as a caller may see them: all for an admin, its own for an author, and those matching its
 * patterns for a deploy key.
 */
@Injectable()
export class UploadQueryService {
  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly publisher: PublisherService,
    private readonly disks: DisksService,
    private readonly sources: SourcesService,
    private readonly keys: KeysService,
  ) {}

  async list(caller: Caller, query: ListQuery): Promise<Page<UploadSummary>> {
    await this.store.catchUp();
    const words = query.q?.toLowerCase().split(/\s+/) ?? [];
    const uploads = await this.uploads.list();
    const found = uploads.filter((upload) => edits(caller, upload) && mentions(upload, words));
    const page = pageOf(found, ({ name }) => name, query);
    const nameOf = await this.keyNames(caller);
    const items = page.items.map((each) => ({
      ...this.summaryOf(withCheckedPolicy(each)),
      owner_name: nameOf(each.owner),
    }));
    return { ...page, items };
  }

  async detail(caller: Caller, name: string): Promise<UploadDetail> {
    await this.store.catchUp();
    const upload = await this.find(caller, name);
    const nameOf = await this.keyNames(caller);
    return { ...this.detailOf(upload), owner_name: nameOf(upload.owner) };
  }

  saved({ upload, warnings }: SavedUpload): SavedUploadResponse {
    return { ...this.detailOf(upload), warnings: [...warnings] };
  }

  checked(checked: SavedUpload): SavedUploadResponse {
    return { ...this.saved(checked), status: 'checked', error: undefined };
  }

  /** Newest first. */
  async versions(caller: Caller, name: string, query: PageQuery): Promise<Page<VersionSummary>> {
    const upload = await this.find(caller, name);
    const versions = await this.uploads.versions(upload);
    const newestFirst = ({ version }: Version): string => String(Number.MAX_SAFE_INTEGER - version);
    const page = pageOf(versions, newestFirst, query);
    const nameOf = await this.keyNames(caller);
    const items = page.items.map((version) => ({
      ...this.versionSummaryOf(version, upload),
      saved_by_name: nameOf(version.saved_by),
    }));
    return { ...page, items };
  }

  async version(caller: Caller, name: string, number: number): Promise<VersionDetail> {
    const upload = await this.find(caller, name);
    const version = rollbackTarget(await this.uploads.versions(upload), number);
    const { code, declaration } = version;
    return {
      ...this.versionSummaryOf(version, upload),
      ...this.contentsOf({ code, declaration, metadata: version }),
      code,
      tool_definitions: declaration?.tools.map(forClients) ?? [],
    };
  }

  async policy(caller: Caller, name: string): Promise<object> {
    return withDefaults((await this.find(caller, name)).metadata.policy);
  }

  async data(caller: Caller, name: string): Promise<{ bytes: number }> {
    return { bytes: await this.disks.usage((await this.find(caller, name)).metadata.id) };
  }

  private async find(caller: Caller, name: string): Promise<Upload> {
    return requireUpload(caller, name, await this.uploads.find(name), edits);
  }

  /** Only an admin may read the names of keys. */
  private async keyNames(caller: Caller): Promise<(id?: string) => string | undefined> {
    const holders = may(caller, 'admin') ? await this.keys.holders() : undefined;
    return (id = '') => holders?.get(id)?.key.name;
  }

  private summaryOf(upload: Upload): UploadSummary {
    const { name, owner, metadata, declaration, damage } = upload;
    const warnings = this.publisher.warningsOf(name);
    const error = this.publisher.problemOf(name);
    const unserved = error === undefined ? 'importing' : 'failed';
    return {
      name,
      version: metadata.version,
      owner: owner ?? null,
      updated_at: metadata.saved_at ?? null,
      status: metadata.disabled ? 'disabled' : this.publisher.isServed(name) ? 'served' : unserved,
      error,
      ...(warnings.length > 0 && { warnings }),
      source: this.sources.label(upload),
      prefix: metadata.prefix,
      needs_key: needsKey(upload),
      default_policy: metadata.policy === undefined && damage === undefined,
      tools: declaration?.tools.map(({ name, description }) => ({ name, description })) ?? [],
    };
  }

  private contentsOf(upload: Sourced): UploadContents {
    const { resources = [], resourceTemplates = [], prompts = [] } = upload.declaration ?? {};
    return {
      kind: storedSource(upload).kind,
      ...this.sources.detailsOf(upload),
      resources: [...resources],
      resource_templates: [...resourceTemplates],
      prompts: [...prompts],
    };
  }

  detailOf(upload: Upload): UploadDetail {
    const { tools, pins } = upload.declaration ?? {};
    return {
      ...this.summaryOf(upload),
      ...this.contentsOf(upload),
      tools: tools?.map(forClients) ?? [],
      requirements: [...(pins ?? [])],
      etag: etagOf(upload),
      code: upload.code,
    };
  }

  private versionSummaryOf(each: Version, { metadata }: Upload): VersionSummary {
    return {
      version: each.version,
      current: each.version === metadata.version,
      saved_at: each.saved_at ?? null,
      saved_by: each.saved_by ?? null,
      restored_from: each.restored_from ?? null,
      source: this.sources.label({ code: each.code, metadata: each }),
      prefix: each.prefix,
      tools: each.declaration?.tools.map(({ name }) => name) ?? [],
      requirements: [...(each.declaration?.pins ?? [])],
    };
  }
}

function mentions({ name, declaration }: StoredUpload, words: readonly string[]): boolean {
  if (words.length === 0) return true;
  const tools = declaration?.tools.map((tool) => `${tool.name} ${tool.description ?? ''}`) ?? [];
  const text = [name, ...tools].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}
