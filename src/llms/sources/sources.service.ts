import { Injectable, Logger } from '@nestjs/common';
import pLimit from 'p-limit';
import { type Dated, isFresh } from '../../common/check-cache';
import { NotFoundError } from '../../common/refusals';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { ServerStateRepository } from '../../storage/records/server-state.repository';
import { Store } from '../../storage/store';
import {
  DamagedRecordError,
  StoreUnavailableError,
  UnstorableError,
} from '../../storage/store.errors';
import type { SourceOverview } from '../docs.dto';
import { Indexes } from './indexes.service';
import { addressOf, type Source, type SourceStatus } from './source';
import { SourceChecks } from './source-checks.service';

const PARALLEL_CHECKS = 32;
/** With a shorter HOSTOPS_MCP_LLMS_STATUS_TTL, a page that polls would check without end. */
const MIN_BACKGROUND_SECONDS = 60;

const NEVER_CHECKED = { state: 'unavailable', detail: 'It has not been checked.', at: 0 } as const;

export type CheckedSource = Source & SourceStatus;

/** The name, what it covers, and the rough size of its llms-full.txt in kB. */
const LIST: readonly (readonly [string, string, number?])[] = [
  ['code.claude.com', 'Claude Code'],
  ['docs.claude.com', 'The Claude API and its SDKs', 40_000],
  ['docs.astral.sh/uv', 'uv, the Python package manager'],
  ['docs.astral.sh/ruff', 'Ruff, the Python linter and formatter'],
  ['docs.astral.sh/ty', 'ty, the Python type checker'],
  ['pydantic.dev', "Pydantic's products"],
  ['docs.pydantic.dev/latest', 'Pydantic, data validation in Python', 2000],
  ['ai.pydantic.dev', 'Pydantic AI, the agent framework', 5300],
  ['gofastmcp.com', 'FastMCP, MCP servers and clients in Python', 3000],
  ['developers.telnyx.com', 'The Telnyx voice and messaging APIs', 46],
  ['docs.docker.com', 'Docker and Compose', 318],
  ['determinate.systems', 'Determinate Systems and its Nix products', 935],
  ['docs.determinate.systems', 'Determinate Nix', 310],
  ['devenv.sh', 'devenv, development environments on Nix', 710],
  ['zero-to-nix.com', 'An introduction to Nix', 121],
  ['flakehub.com', 'FlakeHub, a registry of Nix flakes'],
  ['react.dev', 'React'],
  ['vite.dev', 'Vite, the web build tool', 425],
  ['vitest.dev', 'Vitest, the test runner', 1365],
  ['lucide.dev', 'Lucide icons', 321],
  ['zod.dev', 'Zod, schemas in TypeScript', 285],
];

const BUILTIN_SOURCES: readonly Source[] = LIST.map(([name, covers, kilobytes]) => ({
  ...addressOf(name),
  covers,
  full_size: kilobytes ? kilobytes * 1000 : null,
  default: true,
}));

function named(sources: readonly Source[], name: string): Source | undefined {
  const { domain, index } = addressOf(name);
  return (
    sources.find((source) => source.domain === domain) ??
    sources.find((source) => source.index === index)
  );
}

@Injectable()
export class SourcesService {
  private readonly logger = new Logger(SourcesService.name);
  private readonly builtin: readonly Source[];
  private lastAdded: Source[] = [];

  constructor(
    private readonly store: Store,
    private readonly state: ServerStateRepository,
    private readonly indexes: Indexes,
    private readonly checks: SourceChecks,
    private readonly settings: Settings,
  ) {
    this.builtin = settings.llms.builtin ? BUILTIN_SOURCES : [];
  }

  /** Checks those that have no recent check, or all. `checked_ago` is of the oldest check. */
  async list(refresh: boolean): Promise<{ checked_ago: number; sources: CheckedSource[] }> {
    const sources = await this.all();
    const due = refresh ? sources : this.stale(sources, this.settings.llms.verdictSeconds);
    await this.check(due);
    const checks = this.checks.read();
    let oldestMs = 0;
    const checked = sources.map((source) => {
      const { at, ...status } = checks.get(source.index) ?? NEVER_CHECKED;
      if (!due.includes(source)) oldestMs = Math.max(oldestMs, Date.now() - at);
      return { ...source, ...status };
    });
    return { checked_ago: oldestMs / 1000, sources: checked };
  }

  /** Starts to check those that have no recent check, and does not wait. */
  async overview(): Promise<SourceOverview[]> {
    const sources = await this.all();
    const seconds = Math.max(this.settings.llms.verdictSeconds, MIN_BACKGROUND_SECONDS);
    void this.check(
      this.stale(sources, seconds).filter(({ index }) => !this.checks.isChecking(index)),
    );
    const checks = this.checks.read();
    return sources.map((source) => {
      const check = checks.get(source.index);
      return {
        ...source,
        check: check && withDate(check),
        checking: this.checks.isChecking(source.index),
      };
    });
  }

  /** With no name, all of them. */
  async checkNow(name?: string): Promise<void> {
    const sources = await this.all();
    if (name === undefined) return this.check(sources);
    const source = named(sources, name);
    if (!source) throw new NotFoundError(`There is no source ${JSON.stringify(name)}.`);
    return this.check([source]);
  }

  /** A site need not be a source to be read. */
  async addressOf(name: string): Promise<Pick<Source, 'domain' | 'index'>> {
    const { domain, index } = named(await this.all(), name) ?? addressOf(name);
    return { domain, index };
  }

  async add(name: string, covers: string, indexUrl: string | null): Promise<CheckedSource> {
    const { domain } = addressOf(name);
    const index = indexUrl?.includes('://') ? indexUrl.trim() : addressOf(indexUrl ?? name).index;
    const refuseDuplicate = (added: readonly Source[]): void => {
      const existing = [...this.builtin, ...added].find(
        (other) => other.domain === domain || other.index === index,
      );
      if (!existing) return;
      const duplicate = `The source ${existing.domain} already exists`;
      throw new ToolFailure(`${duplicate}, with the index ${existing.index}.`);
    };
    refuseDuplicate(await this.added());

    const loaded = await this.indexes.load(index, { revalidate: true });
    // Some sites answer a missing file with a line of text and HTTP 200.
    if (!loaded.hasLinks && !(loaded.hasProse && loaded.hasHeading)) {
      throw new ToolFailure(
        `${index} has no links and no text under a heading, so it is not an index.`,
      );
    }
    const size = await this.indexes.fullTextSize(loaded);
    const source = { domain, index, covers, full_size: size, default: false };
    await this.updateAdded((added) => {
      refuseDuplicate(added);
      return [...added, source];
    });
    const { staleNote } = loaded;
    const status: SourceStatus = {
      state: staleNote ? 'unavailable' : 'ok',
      detail: staleNote ?? '',
    };
    await this.checks.set(index, status);
    return { ...source, ...status };
  }

  async remove(name: string): Promise<Source> {
    const source = named(await this.added(), name);
    if (!source) {
      throw new ToolFailure(
        named(this.builtin, name)
          ? `${name} is built in. HOSTOPS_MCP_LLMS_BUILTIN=false turns off all those sources.`
          : `There is no source ${JSON.stringify(name)}. llms_list_sources shows them.`,
      );
    }
    await this.updateAdded((added) => added.filter(({ domain }) => domain !== source.domain));
    await this.indexes
      .forget(source.index)
      .catch((error: Error) => this.logger.warn(`A removed source stays cached: ${error.message}`));
    return source;
  }

  private async all(): Promise<Source[]> {
    return [...this.builtin, ...(await this.added())];
  }

  /** The sources that were added at run time are in the store, so replicas share them. */
  private async added(): Promise<Source[]> {
    try {
      this.lastAdded = (await this.state.find('llms-sources'))?.sources ?? [];
    } catch (error) {
      // Documentation is still served while the database is away.
      if (!(error instanceof StoreUnavailableError && this.store.isRemote)) failForStore(error);
    }
    return this.lastAdded;
  }

  private async updateAdded(edit: (sources: Source[]) => Source[]): Promise<void> {
    const saving = this.store.transaction(async (tx) => {
      const sources = edit((await this.state.find('llms-sources', tx))?.sources ?? []);
      this.state.save('llms-sources', { format: 1, sources }, tx);
    });
    await saving.catch(failForStore);
  }

  private stale(sources: readonly Source[], seconds: number): Source[] {
    const checks = this.checks.read();
    return sources.filter(({ index }) => !isFresh(checks.get(index) ?? NEVER_CHECKED, seconds));
  }

  /** Never rejects. */
  private async check(sources: readonly Source[]): Promise<void> {
    const urls = [...new Set(sources.map(({ index }) => index))];
    await this.checks.run(urls, (report) =>
      pLimit(PARALLEL_CHECKS).map(urls, async (url) => report(url, await this.indexes.check(url))),
    );
  }
}

function withDate({ at, ...status }: Dated<SourceStatus>): SourceOverview['check'] {
  return { ...status, checked_at: new Date(at).toISOString() };
}

function failForStore(error: unknown): never {
  const kinds = [StoreUnavailableError, UnstorableError, DamagedRecordError];
  const isExpected = kinds.some((kind) => error instanceof kind);
  throw isExpected ? new ToolFailure((error as Error).message) : error;
}
