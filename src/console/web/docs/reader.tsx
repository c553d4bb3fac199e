import { useInfiniteQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PagePiece } from '../../../llms/docs.dto';
import { api, LONG_TIMEOUT_MS } from '../lib/api';
import { rethrowWithoutToolAdvice } from '../lib/built-in-tools';
import { count, number } from '../lib/format';
import { Button } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Await, Notice } from '../ui/feedback';

type Place = { title: string; url: string };

/** A section of a full text ends with where a model finds the next. */
const NEXT_SECTION = /\n\n\[Next section, "(.*)": (\S+)\]$/;

function Text({ url, onOpen }: { url: string; onOpen: (place: Place) => void }): VNode {
  const page = useInfiniteQuery({
    queryKey: ['documentation/page', url],
    queryFn: ({ pageParam: offset, signal }) =>
      api<PagePiece>('GET', 'documentation/page', {
        query: { url, offset },
        signal,
        timeoutMs: LONG_TIMEOUT_MS,
      }).catch(rethrowWithoutToolAdvice),
    initialPageParam: 0,
    getNextPageParam: ({ next_offset }) => next_offset,
    // The text must not change under its reader.
    staleTime: 'static',
  });
  return (
    <Await query={page}>
      {({ pages }) => {
        const { length, next_offset, note, text: last } = pages.at(-1) as PagePiece;
        const [, title = '', next] = NEXT_SECTION.exec(last) ?? [];
        return (
          <>
            {note && <Notice tone="warn">{note}</Notice>}
            <figure class="text-block">
              <figcaption>
                <span>{url}</span>
              </figcaption>
              <pre role="region" aria-label="Page" tabIndex={0}>
                {pages.map(({ text }) => text.replace(NEXT_SECTION, ''))}
              </pre>
            </figure>
            {next_offset !== null && (
              <footer class="row">
                <span class="muted">
                  {number(next_offset)} of {count(length, 'character')}
                </span>
                <Button
                  busy={page.isFetchingNextPage}
                  onClick={() => void page.fetchNextPage({ cancelRefetch: false })}
                >
                  Show more
                </Button>
              </footer>
            )}
            {next && (
              <footer>
                <Button onClick={() => onOpen({ title, url: next })}>Next section</Button>
              </footer>
            )}
          </>
        );
      }}
    </Await>
  );
}

/** A page, or a section of one, in the markdown that a model gets. */
export function Reader({ title, url, onClose }: Place & { onClose: () => void }): VNode {
  const [place, setPlace] = useState({ title, url });
  return (
    <Dialog wide title={place.title} onClose={onClose}>
      <Text key={place.url} url={place.url} onOpen={setPlace} />
    </Dialog>
  );
}
