import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Approval } from '../../../calls/approvals/approval.dto';
import { useAll, usePaged } from '../lib/queries';
import { href } from '../router';
import { Button } from '../ui/controls';
import { Await, Empty } from '../ui/feedback';
import { column, type Column, PagedTable, Table } from '../ui/table';
import { Time } from '../ui/text';
import { ApprovalsHead } from './approvals-head';
import { ExactText } from './exact-text';
import { StatusBadge, TimeLeft } from './status';
import { recount } from './waiting-count';

const POLL_MS = 2000;
const NAMED_HOSTS = 3;
const ROWS_AT_A_TIME = 50;

const NONE_WAITING = (
  <Empty icon="approvals" title="No call is waiting">
    A call that a <a href={href('approvals', 'rules')}>rule</a> covers appears here as it is made.
  </Empty>
);
const NONE_DECIDED = (
  <Empty icon="approvals" title="Nothing decided lately">
    A call stays here for a while after it is approved, denied or withdrawn, or has expired.
  </Empty>
);

/** It has no arguments, so that nobody judges a call by a part of them. */
function CallLink({ id, tool, hosts, caller, inside, own }: Approval): VNode {
  const more = hosts.length > NAMED_HOSTS ? ` and ${hosts.length - NAMED_HOSTS} more` : '';
  return (
    <a class="row-link" href={href('approvals', id)}>
      <span>
        <strong class="mono">{tool}</strong>
        {hosts.length > 0 && ' on '}
        <ExactText text={hosts.slice(0, NAMED_HOSTS).join(', ')} />
        {more}
      </span>
      <span class="muted">
        {own && 'Your own call · '}
        <ExactText text={caller.name ?? caller.id} />
        {inside && ` · inside ${inside}`}
      </span>
    </a>
  );
}

const CALL = column<Approval>('Call', 'fill', (approval) => <CallLink {...approval} />);
const ASKED = column<Approval>('Asked', '', ({ created_at }) => <Time at={created_at} />);

const WAITING: Column<Approval>[] = [
  CALL,
  ASKED,
  column('Time left', 'end', ({ expires_at }) => <TimeLeft until={expires_at} />),
];
const DECIDED: Column<Approval>[] = [
  CALL,
  ASKED,
  column('Decided by', 'muted', ({ decided_by }) => (
    <ExactText text={decided_by?.name ?? decided_by?.id ?? '–'} />
  )),
  column('Status', 'end', ({ status }) => <StatusBadge status={status} />),
];

export function WaitingTab(): VNode {
  const paged = usePaged<Approval>('approvals', {}, { refetchInterval: POLL_MS });
  useEffect(recount, [paged.data?.total, paged.error === null]);
  // While the server does not answer, an empty list may no longer be true.
  const empty = paged.error ? null : NONE_WAITING;
  return (
    <>
      <ApprovalsHead />
      <PagedTable paged={paged} keyField="id" columns={WAITING} empty={empty} />
    </>
  );
}

export function DecidedTab(): VNode {
  const loaded = useAll<Approval>('approvals', { status: 'all' });
  // The server lists the oldest first.
  const decided = loaded.data?.filter(({ status }) => status !== 'pending').reverse() ?? [];
  const [rows, setRows] = useState(ROWS_AT_A_TIME);
  const empty = loaded.error ? null : NONE_DECIDED;
  return (
    <>
      <ApprovalsHead tab="decided">
        <Button icon="refresh" busy={loaded.isFetching} onClick={() => void loaded.refetch()}>
          Refresh
        </Button>
      </ApprovalsHead>
      <Await query={loaded}>
        {() => (
          <>
            <Table items={decided.slice(0, rows)} keyField="id" columns={DECIDED} empty={empty} />
            {decided.length > rows && (
              <div class="pager">
                <Button onClick={() => setRows(rows + ROWS_AT_A_TIME)}>Show older</Button>
              </div>
            )}
          </>
        )}
      </Await>
    </>
  );
}
