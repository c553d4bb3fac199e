import type { Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { type Caller, grantsWith, may } from '../access/caller';
import { type NameTest, permits } from '../access/permissions';
import { isUriNamedBy } from '../access/uri-patterns';
import { ANONYMOUS_ID } from '../common/caller-ids';
import { isNamedBy } from '../common/wildcard';
import { within } from '../common/within';
import { Settings } from '../config/settings';
import { ReadinessService } from '../observability/readiness.service';
import type {
  CatalogueContent,
  CatalogueEntry,
  CatalogueTool,
  HostLookup,
  Origin,
} from './catalogue-entry';
import {
  type CatalogueKey,
  type Declared,
  type Definitions,
  keyOf,
  keysOf,
  type Kind,
} from './catalogue-key';
import { namesSomeOf } from './template-permissions';
import { fitOf } from './uri-template';

/** A store that does not answer must not keep loaded tools from being listed. */
const REFRESH_WAIT_MS = 2000;
/** Many clients list once and never again, so a list briefly waits for start-up imports. */
const START_UP_WAIT_MS = 20_000;
const NAME_TESTS: Partial<Record<Kind, NameTest>> = {
  resources: isUriNamedBy,
  resourceTemplates: namesSomeOf,
};

/** The lists as clients are told of their changes. Templates count as resources. */
export const LISTS = ['tools', 'prompts', 'resources'] as const;
export type List = (typeof LISTS)[number];

type Source<K extends Kind> = K extends 'tools' ? CatalogueTool : CatalogueContent;

export interface NamedEntry {
  readonly kind: Kind;
  /** A name, a URI or a template's shape. */
  readonly name: string;
  readonly entry: CatalogueEntry;
}

interface Listing<K extends Kind> {
  /** Several only where one provider has templates of the same shape. */
  readonly definitions: Definitions[K][];
  readonly source: Source<K>;
}

/** What is published, and who sees it. Other modules fill it. */
@Injectable()
export class CatalogueService {
  /** Listed only in the compact view, and kept apart so that they take no name from an upload. */
  readonly discoveryTools = new Map<string, CatalogueTool>();
  /** `get_call` and `cancel_call`, kept separate for the same reason. A key needs no pattern for them. */
  readonly callTools = new Map<string, CatalogueTool>();
  /** The module of the SSH tools sets this. */
  hosts?: HostLookup;
  private readonly entries: { [K in Kind]: Map<string, Listing<K>> } = {
    tools: new Map(),
    prompts: new Map(),
    resources: new Map(),
    resourceTemplates: new Map(),
  };
  private readonly listeners: ((list: List) => void)[] = [];
  private readonly refreshers: (() => Promise<void>)[] = [];
  private readonly changed = new Set<List>();

  constructor(
    private readonly settings: Settings,
    private readonly readiness: ReadinessService,
  ) {}

  /** By its key: a name, a URI or a template's shape. */
  findFor<K extends Kind>(caller: Caller, kind: K, key: string): Source<K> | undefined {
    const source = this.entries[kind].get(key)?.source;
    return source && this.offers(source, key, caller, NAME_TESTS[kind]) ? source : undefined;
  }

  /**
   * The provider of the resource with this URI, or else of the closest template. Access is checked
   * on the URI.
   */
  readerFor(caller: Caller, uri: string): CatalogueContent | undefined {
    let reader = this.findFor(caller, 'resources', uri);
    if (reader) return reader;
    let closest = -1;
    for (const [shape, { source }] of this.entries.resourceTemplates) {
      const fit = fitOf(shape, uri) ?? -1;
      // Skip templates that the caller cannot list, or the tool pattern `*_report` would read
      // `note://q3_report`.
      if (fit <= closest || !this.offers(source, shape, caller, namesSomeOf)) continue;
      if (this.offers(source, uri, caller, isUriNamedBy)) [reader, closest] = [source, fit];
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

  /** Every entry that the patterns match, regardless of permissions. */
  namedBy(patterns: readonly string[]): NamedEntry[] {
    const named: NamedEntry[] = [];
    for (const kind of Object.keys(this.entries) as Kind[]) {
      const test = NAME_TESTS[kind] ?? isNamedBy;
      for (const [name, { source }] of this.entries[kind]) {
        if (test(patterns, name)) named.push({ kind, name, entry: source });
      }
    }
    return named;
  }

  isSwitchedOn({ toolset }: CatalogueEntry): boolean {
    return this.settings.gateway.toolsets.includes(toolset);
  }

  offersAny(caller: Caller, test: (tool: CatalogueTool) => boolean): boolean {
    for (const [name, { source }] of this.entries.tools) {
      if (test(source) && this.offers(source, name, caller)) return true;
    }
    return false;
  }

  /** Whether it is a discovery tool, `get_call` or `cancel_call`. */
  isAuxiliary(entry: CatalogueEntry | undefined): boolean {
    return [...this.discoveryTools.values(), ...this.callTools.values()].some(
      (tool) => tool === entry,
    );
  }

  /** The runbooks in which the caller may use a tool or, with `withContent`, a prompt or a resource. */
  runbooksFor(caller: Caller, withContent: boolean): Origin[] {
    const kinds: Kind[] = withContent ? (Object.keys(this.entries) as Kind[]) : ['tools'];
    const found = new Set<Origin>();
    for (const kind of kinds) {
      for (const [key, { source }] of this.entries[kind]) {
        if (source.origin?.grants && this.findFor(caller, kind, key)) found.add(source.origin);
      }
    }
    return [...found];
  }

  isBuiltIn(tool: string): boolean {
    const found = this.entries.tools.get(tool);
    return found !== undefined && found.source.origin === undefined;
  }

  /** Why these cannot be published, or undefined if every name is free or already belongs to the provider. */
  conflict(tools: readonly Tool[], provider?: string, content?: Declared): string | undefined {
    for (const { kind, key, label } of keysOf({ ...content, tools })) {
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
    const keys = tools.map((tool) => this.add('tools', tool.definition, tool));
    for (const kind of ['prompts', 'resources', 'resourceTemplates'] as const) {
      content?.declared[kind]?.forEach((item) => keys.push(this.add(kind, item, content)));
    }
    return () => {
      for (const { kind, key } of keys) {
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

  /** Like `refreshed`, but first waits for the imports that run at start-up. */
  async upToDate(): Promise<void> {
    await this.readiness.settled(START_UP_WAIT_MS);
    await this.refreshed();
  }

  /** The one place that decides what a caller sees, of every kind. */
  offers(
    { toolset, scope, origin }: CatalogueEntry,
    name: string,
    caller: Caller,
    test?: NameTest,
  ): boolean {
    const { permissions, filter, id } = caller;
    if (!this.settings.gateway.toolsets.includes(toolset) || !may(caller, scope)) return false;
    if (filter?.toolsets && !filter.toolsets.includes(toolset)) return false;
    if (origin?.needsKey && id === ANONYMOUS_ID) return false;
    // An author needs no pattern for the authoring tools, or for its own uploads.
    if (!permissions || scope === 'author') return true;
    if (origin?.author === id && reachesOwnUploads(caller)) return true;
    return permits(grantsWith(caller, scope), { name, author: origin?.author }, test);
  }

  private add<K extends Kind>(
    kind: K,
    definition: Definitions[K],
    source: Source<K>,
  ): CatalogueKey {
    const added = keyOf(kind, definition);
    const earlier = this.entries[kind].get(added.key)?.definitions ?? [];
    this.entries[kind].set(added.key, { definitions: [...earlier, definition], source });
    this.announce(kind);
    return added;
  }

  // Changes within one turn of the event loop produce one notification for each list.
  announce(kind: Kind): void {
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

/**
 * A key or role loses its uploads when an admin removes `author`. An OAuth token keeps them, since
 * its scopes are only those that its client requested.
 */
function reachesOwnUploads(caller: Caller): boolean {
  return may(caller, 'author') || Boolean(caller.claims?.scopes.length);
}
