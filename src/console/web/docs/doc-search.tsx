import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { SearchResult } from '../../../llms/docs.dto';
import { api, LONG_TIMEOUT_MS } from '../lib/api';
import { rethrowWithoutToolAdvice, withoutToolAdvice } from '../lib/built-in-tools';
import { count, number } from '../lib/format';
import { useParam } from '../router';
import { Button, Control, Form, Search } from '../ui/controls';
import { Await, Notice } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { Reader } from './reader';

const SCOPES = [
  ['index', 'Titles'],
  ['full', 'Full text'],
] as const;

type Hit = SearchResult['hits'][number];

function summaryOf({ total, hits }: SearchResult, isFullText: boolean): string {
  if (total === 0)
    return `Nothing matches. Try other words${isFullText ? '' : ', or the full text of one source'}.`;
  if (hits.length === total) return count(total, 'result');
  return `The best ${number(hits.length)} of ${count(total, 'result')}`;
}

function Hits({ hits, onOpen }: { hits: readonly Hit[]; onOpen: (hit: Hit) => void }): VNode {
  return (
    <div class="cards panel" role="group" aria-label="Results">
      {hits.map((hit) => (
        <button onClick={() => onOpen(hit)}>
          <span>
            <strong>{hit.title}</strong>
            {hit.excerpt && <span class="excerpt">{hit.excerpt}</span>}
            <span class="hint">{hit.place}</span>
          </span>
          <Icon name="chevron" />
        </button>
      ))}
    </div>
  );
}

export function DocSearch({ domains }: { domains: readonly string[] }): VNode {
  const [q, setQ] = useParam('q');
  const [chosen, setSource] = useParam('source');
  const [chosenScope, setScope] = useParam('scope', 'index');
  // The address may name a source that has been removed.
  const source = domains.includes(chosen) ? chosen : '';
  const scope = source && chosenScope === 'full' ? 'full' : 'index';
  useEffect(() => void (source !== chosen && setSource('')), [source, chosen]);
  const [typed, setTyped] = useState(q);
  useEffect(() => setTyped(q), [q]);
  const [opened, setOpened] = useState<Hit>();

  const query = { q, source, scope };
  const result = useQuery({
    queryKey: ['documentation/search', query, domains],
    queryFn: ({ signal }) =>
      api<SearchResult>('GET', 'documentation/search', {
        query,
        signal,
        // The first search of a site downloads and indexes its text.
        timeoutMs: LONG_TIMEOUT_MS,
      }).catch(rethrowWithoutToolAdvice),
    enabled: q !== '',
  });
  const search = (): void => (q && typed.trim() === q ? void result.refetch() : setQ(typed.trim()));
  const sources = [['', 'All sources'] as const, ...domains.map((name) => [name, name] as const)];
  return (
    <>
      <Form class="filters wide" onSubmit={search}>
        <Search label="Search the documentation" value={typed} onChange={setTyped} />
        <Control aria-label="Source" options={sources} value={source} onChange={setSource} />
        {source && (
          <Control aria-label="Scope" options={SCOPES} value={scope} onChange={setScope} />
        )}
        <Button busy={result.isFetching}>Search</Button>
      </Form>
      {q && (
        <Await query={result}>
          {(found) => (
            <>
              {found.notes.length > 0 && (
                <Notice tone="warn">{found.notes.map(withoutToolAdvice).join('\n')}</Notice>
              )}
              <p class="hint" role="status">
                {summaryOf(found, scope === 'full')}
              </p>
              {found.hits.length > 0 && <Hits hits={found.hits} onOpen={setOpened} />}
            </>
          )}
        </Await>
      )}
      {opened && <Reader {...opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
