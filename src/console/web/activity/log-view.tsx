import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import { ActionButton } from '../ui/action-button';
import { Button } from '../ui/controls';
import { Loading } from '../ui/feedback';
import { type Column, Table } from '../ui/table';
import { type Log, type Logged, useLog } from './use-log';

interface Props<Entry> {
  route: 'calls' | 'audit';
  filter: Query;
  columns: readonly Column<Entry>[];
  empty: VNode;
  /** The controls of the filter. */
  children: ComponentChildren;
}

function statusOf({ problem, isConnected }: Log<Logged>): string {
  if (problem) return 'Offline';
  return isConnected ? 'Live' : 'Connecting';
}

export function LogView<Entry extends Logged>(props: Props<Entry>): VNode {
  const { route, filter, columns, empty, children } = props;
  const [live, setLive] = useState(true);
  useLayoutEffect(() => setLive(true), [JSON.stringify(filter)]);
  const log = useLog<Entry>(route, filter, live);
  const { entries, problem, loadOlder } = log;
  const status = live ? statusOf(log) : 'Paused';
  const showOlder = async (): Promise<void> => {
    setLive(false);
    await loadOlder?.();
  };
  return (
    <>
      <div class="filters log-filters">
        {children}
        <span class={status === 'Live' ? 'live on' : 'live'}>{status}</span>
        <Button icon={live ? 'pause' : 'play'} onClick={() => setLive(!live)}>
          {live ? 'Pause' : 'Resume'}
        </Button>
      </div>
      {live && problem && (
        <div class="notice warn stale" role="status">
          {problem}
        </div>
      )}
      {live && !entries && !problem && <Loading />}
      {entries && <Table empty={empty} items={entries} keyField="id" columns={columns} />}
      {loadOlder && (
        <div class="pager">
          <ActionButton action={showOlder}>Show older</ActionButton>
        </div>
      )}
    </>
  );
}
