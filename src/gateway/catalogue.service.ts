import type { CallToolResult, Result, Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { ANONYMOUS_ID, type Caller, may, type Scope } from '../access/caller';
import { type NameTest, reaches } from '../access/reach';
import { isUriNamedBy } from '../access/uri-patterns';
import type { CallContext } from '../common/call-context';
import { within } from '../common/within';
import { Settings } from '../config/settings';
import {
  type Claim,
  claimOf,
  claimsOf,
  type Declared,
  type Definitions,
  type Kind,
} from './claims';
import { namesSomeOf } from './template-rights';
import { fitOf } from './uri-template';

/** A store that does not answer must not keep loaded tools from being listed. */
const REFRESH_WAIT_MS = 2000;
const NAME_TESTS: Partial<Record<Kind, NameTest>> = {
  resources: isUriNamedBy,
  resourceTemplates: namesSomeOf,
};

export type Toolset = Settings['gateway']['toolsets'][number];
export type ContentMethod = 'resources/read' | 'prompts/get' | 'completion/complete';
/** A list as clients are told of its changes. Templates count as resources. */
export type List = 'tools' | 'prompts' | 'resources';

/** What decides who sees a tool, a prompt or a resource. */
export interface Offered {
  readonly toolset: Toolset;
  /** What a caller needs to see and use it. */
  readonly scope: Scope;
  /** Who provides it, in words for a message: `the upload "memo"`. */
  readonly provider: string;
  /** Absent from what is built in. */
  readonly origin?: Origin;
}

export interface Origin {
  readonly upload: string;
  readonly version: number;
  /** `admin`, or the id of the caller who owns the upload. */
  readonly author: string;
  /** Its policy gives it something that a caller with no key must not get at through it. */
  readonly needsKey: boolean;
}

export interface CatalogueTool extends Offered {
  readonly definition: Tool;
  /** Arguments that are kept out of the call log. */
  readonly unlogged?: readonly string[];
  call(args: Record<string, unknown>, context: CallContext): Promise<CallToolResult>;
}

/** One provider's prompts, resources and templates. */
export interface CatalogueContent extends Offered {
  readonly declared: Omit<Declared, 'tools'>;
  /** Rejects with a `ProtocolError` for what the client should read. */
  request(
    method: ContentMethod,
    params: Record<string, unknown>,
    context: CallContext,
  ): Promise<Result>;
}

type Source<K extends Kind> = K extends 'tools' ? CatalogueTool : CatalogueContent;

interface Entry<K extends Kind> {
  /** Several only where one provider has templates of the same shape. */
  readonly definitions: Definitions[K][];
  readonly source: Source<K>;
}

/** All that is on offer. Other modules fill it; the gateway does not know which. */
@Injectable()
export class CatalogueService {
  private readonly entries: { [K in Kind]: Map<string, Entry<K>> } = {
    tools: new Map(),
    prompts: new Map(),
    resources: new Map(),
    resourceTemplates: new Map(),
  };
  private readonly listeners: ((list: List) => void)[] = [];
  private readonly refreshers: (() => Promise<void>)[] = [];
  private readonly changed = new Set<List>();

  constructor(private readonly settings: Settings) {}

  /** By the key of its claim: a name, a URI or a template's shape. */
  findFor<K extends Kind>(caller: Caller, kind: K, key: string): Source<K> | undefined {
    const source = this.entries[kind].get(key)?.source;
    return source && this.offers(source, key, caller, NAME_TESTS[kind]) ? source : undefined;
  }

  /** Whoever has a resource of this URI, or else the template that fits it most closely. Rights go by the URI. */
  readerFor(caller: Caller, uri: string): CatalogueContent | undefined {
    let reader = this.findFor(caller, 'resources', uri);
    if (reader) return reader;
    let closest = -1;
    for (const [shape, { source }] of this.entries.resourceTemplates) {
      const fit = fitOf(shape, uri) ?? -1;
      if (fit > closest && this.offers(source, uri, caller, isUriNamedBy))
        [reader, closest] = [source, fit];
    }
    return reader;
  }

  listFor<K extends Kind>(caller: Caller, kind: K): Definitions[K][] {
    const listed: Definitions[K][] = [];
    for (const [key, { source, definitions }] of this.entries[kind]) {
      if (this.offers(source, key, caller, NAME_TESTS[kind])) listed.push(...definitions);
    }
    return listed;
  }

  /** Why these cannot be published; undefined where all that they claim is free, or the provider's own. */
  conflict(tools: readonly Tool[], provider?: string, content?: Declared): string | undefined {
    for (const { kind, key, label } of claimsOf({ ...content, tools })) {
      const holder = this.entries[kind].get(key)?.source.provider;
      if (holder && holder !== provider) return `${label} is taken by ${holder}.`;
    }
    return undefined;
  }

  /** Publishes all or nothing, and returns the function that withdraws it. */
  publish(tools: readonly CatalogueTool[], content?: CatalogueContent): () => void {
    const definitions = tools.map((tool) => tool.definition);
    const conflict = this.conflict(definitions, undefined, content?.declared);
    if (conflict) throw new Error(conflict);
    const claims = tools.map((tool) => this.add('tools', tool.definition, tool));
    for (const kind of ['prompts', 'resources', 'resourceTemplates'] as const) {
      content?.declared[kind]?.forEach((item) => claims.push(this.add(kind, item, content)));
    }
    return () => {
      for (const { kind, key } of claims) {
        this.entries[kind].delete(key);
        this.announce(kind);
      }
    };
  }

  onChange(listener: (list: List) => void): void {
    this.listeners.push(listener);
  }

  /** For a provider whose tools another server may have changed a moment ago. */
  onRefresh(refresher: () => Promise<void>): void {
    this.refreshers.push(refresher);
  }

  /** Resolves once the catalogue shows what any replica has acknowledged, or the wait is over. */
  async refreshed(): Promise<void> {
    await within(REFRESH_WAIT_MS, Promise.all(this.refreshers.map((refresh) => refresh())));
  }

  /** The one place that decides what a caller sees, of every kind. */
  offers(
    { toolset, scope, origin }: Offered,
    name: string,
    caller: Caller,
    test?: NameTest,
  ): boolean {
    const { reach, view, id } = caller;
    if (!this.settings.gateway.toolsets.includes(toolset) || !may(caller, scope)) return false;
    if (view?.toolsets && !view.toolsets.includes(toolset)) return false;
    if (origin?.needsKey && id === ANONYMOUS_ID) return false;
    // An author needs no pattern for the tools that it writes with, nor for those that it has written.
    if (!reach || scope === 'author' || origin?.author === id) return true;
    return reaches(reach, { name, author: origin?.author }, test);
  }

  private add<K extends Kind>(kind: K, definition: Definitions[K], source: Source<K>): Claim {
    const claim = claimOf(kind, definition);
    const earlier = this.entries[kind].get(claim.key)?.definitions ?? [];
    this.entries[kind].set(claim.key, { definitions: [...earlier, definition], source });
    this.announce(kind);
    return claim;
  }

  // A thousand changes in one turn are one notification for each list.
  private announce(kind: Kind): void {
    if (this.changed.size === 0) {
      setImmediate(() => {
        const lists = [...this.changed];
        this.changed.clear();
        for (const list of lists) for (const listener of this.listeners) listener(list);
      });
    }
    this.changed.add(kind === 'resourceTemplates' ? 'resources' : kind);
  }
}
