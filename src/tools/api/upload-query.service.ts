import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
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
import { SourcesService } from '../sources/sources.service';
import { etagOf, needsKey, type Upload, withCheckedPolicy } from '../upload';
import type {
  ListQuery,
  SavedUploadResponse,
  UploadDetail,
  UploadSummary,
  VersionDetail,
  VersionSummary,
} from './uploads.dto';

/** Uploads as a caller may see them: an admin all, an author its own, and a deploy key those that it names. */
@Injectable()
export class UploadQueryService {
  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly publisher: PublisherService,
    private readonly disks: DisksService,
    private readonly sources: SourcesService,
  ) {}

  async list(caller: Caller, query: ListQuery): Promise<Page<UploadSummary>> {
    await this.store.catchUp();
    const words = query.q?.toLowerCase().split(/\s+/) ?? [];
    const uploads = await this.uploads.list();
    const found = uploads.filter((upload) => edits(caller, upload) && mentions(upload, words));
    const page = pageOf(found, ({ name }) => name, query);
    return { ...page, items: page.items.map((each) => this.summaryOf(withCheckedPolicy(each))) };
  }

  async detail(caller: Caller, name: string): Promise<UploadDetail> {
    await this.store.catchUp();
    return this.detailOf(await this.find(caller, name));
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
    return { ...page, items: page.items.map((version) => this.versionSummaryOf(version, upload)) };
  }

  async version(caller: Caller, name: string, number: number): Promise<VersionDetail> {
    const upload = await this.find(caller, name);
    const version = rollbackTarget(await this.uploads.versions(upload), number);
    return { ...this.versionSummaryOf(version, upload), code: version.code };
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

  private detailOf(upload: Upload): UploadDetail {
    const { tools, pins, resources, resourceTemplates, prompts } = upload.declaration ?? {};
    return {
      ...this.summaryOf(upload),
      ...this.sources.commandOf(upload),
      tools: tools?.map(forClients) ?? [],
      resources: [...(resources ?? [])],
      resource_templates: [...(resourceTemplates ?? [])],
      prompts: [...(prompts ?? [])],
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
