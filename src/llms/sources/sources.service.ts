import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { AddedSources } from './added-sources.store';
import { BUILTIN_SOURCES } from './builtin-sources';
import { Indexes } from './indexes.service';
import { addressOf, type Source, type SourceAddress, type Verdict } from './source';
import { Verdicts } from './verdicts.service';

function named(sources: readonly Source[], name: string): Source | undefined {
  const { domain, index } = addressOf(name);
  return (
    sources.find((source) => source.domain === domain) ??
    sources.find((source) => source.index === index)
  );
}

@Injectable()
export class SourcesService {
  private readonly builtin: readonly Source[];

  constructor(
    private readonly added: AddedSources,
    private readonly indexes: Indexes,
    private readonly verdicts: Verdicts,
    settings: Settings,
  ) {
    this.builtin = settings.llms.builtin ? BUILTIN_SOURCES : [];
  }

  async list(refresh: boolean): Promise<{ checked_ago: number; sources: (Source & Verdict)[] }> {
    return this.verdicts.of(await this.all(), refresh);
  }

  /** A site need not be a source to be read. */
  async addressOf(name: string): Promise<SourceAddress> {
    const { domain, index } = named(await this.all(), name) ?? addressOf(name);
    return { domain, index };
  }

  async add(name: string, covers: string, indexUrl: string | null): Promise<Source & Verdict> {
    const { domain } = addressOf(name);
    const index = indexUrl?.includes('://') ? indexUrl.trim() : addressOf(indexUrl ?? name).index;
    const refuseDuplicate = (added: readonly Source[]): void => {
      const twin = [...this.builtin, ...added].find(
        (other) => other.domain === domain || other.index === index,
      );
      if (twin)
        throw new ToolFailure(
          `The source ${twin.domain} already exists, with the index ${twin.index}.`,
        );
    };
    refuseDuplicate(await this.added.read());

    const loaded = await this.indexes.load(index, { revalidate: true });
    // Some sites answer a missing file with a line of text and HTTP 200.
    const isDocument = loaded.prose.length > 0 && /^(#{1,6} |={3,}$)/m.test(loaded.markdown);
    if (loaded.entries.length === 0 && !isDocument) {
      throw new ToolFailure(
        `${index} has no links and no text under a heading, so it is not an index.`,
      );
    }
    const source = {
      domain,
      index,
      covers,
      full_size: await this.indexes.fullTextSize(loaded),
      default: false,
    };
    await this.added.update((added) => {
      refuseDuplicate(added);
      return [...added, source];
    });
    return {
      ...source,
      state: loaded.staleNote ? 'unavailable' : 'ok',
      detail: loaded.staleNote ?? '',
    };
  }

  async remove(name: string): Promise<Source> {
    const source = named(await this.added.read(), name);
    if (!source) {
      throw new ToolFailure(
        named(this.builtin, name)
          ? `${name} is built in. HOSTOPS_MCP_LLMS_BUILTIN=false turns off all those sources.`
          : `There is no source ${JSON.stringify(name)}. llms_list_sources shows them.`,
      );
    }
    await this.added.update((added) => added.filter(({ domain }) => domain !== source.domain));
    return source;
  }

  private async all(): Promise<Source[]> {
    return [...this.builtin, ...(await this.added.read())];
  }
}
