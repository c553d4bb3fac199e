import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import { useAction } from '../lib/hooks';
import { Button } from '../ui/controls';
import { Loading, Notice, Problem } from '../ui/feedback';
import { type Column, Table } from '../ui/layout';
import { useJournal } from './use-journal';

interface Props<Entry> {
  route: 'calls' | 'audit';
  filter: Query;
  columns: readonly Column<Entry>[];
  empty: VNode;
  /** The controls of the filter. */
  children: ComponentChildren;
}

export function JournalView<Entry extends { id: string }>(props: Props<Entry>): VNode {
  const { route, filter, columns, empty, children } = props;
  const [live, setLive] = useState(true);
  useLayoutEffect(() => setLive(true), [JSON.stringify(filter)]);
  const { entries, error, loadOlder } = useJournal<Entry>(route, filter, live);
  const loading = useAction();
  const showOlder = (): void => {
    setLive(false);
    if (loadOlder) loading.run(loadOlder);
  };
  return (
    <>
      <div class="filters">
        {children}
        <span class={live && !error ? 'live on' : 'live'}>
          {!live ? 'Paused' : error ? 'Offline' : 'Live'}
        </span>
        <Button icon={live ? 'pause' : 'play'} onClick={() => setLive(!live)}>
          {live ? 'Pause' : 'Resume'}
        </Button>
      </div>
      {error && <Notice tone="warn">{error.message}</Notice>}
      {!entries && !error && <Loading />}
      {entries?.length === 0 && empty}
      {entries?.[0] && <Table items={entries} keyOf={({ id }) => id} columns={columns} />}
      <Problem error={loading.error} />
      {loadOlder && (
        <div class="pager">
          <Button busy={loading.busy} onClick={showOlder}>
            Show older
          </Button>
        </div>
      )}
    </>
  );
}
