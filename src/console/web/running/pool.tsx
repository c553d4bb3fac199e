import type { VNode } from 'preact';
import type { Running } from '../../../running/running.dto';
import { callerName } from '../lib/callers';
import { byteSize, count, number, timeSpan } from '../lib/format';
import { href } from '../router';
import { column, type Column, Table } from '../ui/table';

const MAX_GROUPS = 100;
/** Owns the worker that imports an upload which is being added. */
const INSPECTION = 'inspection';

type Group = Running['workers']['groups'][number];

function Gauge(props: { title: string; value: string; note: string; share?: number }): VNode {
  return (
    <section class="panel gauge" aria-label={props.title}>
      <span class="muted">{props.title}</span>
      <strong>{props.value}</strong>
      <span class="hint">{props.note}</span>
      {props.share !== undefined && (
        <progress aria-label="Share of the limit" value={props.share} />
      )}
    </section>
  );
}

export function Gauges({ running: { queue, workers } }: { running: Running }): VNode {
  const wait =
    queue.calls > 0 ? `, longest wait ${timeSpan(Math.floor(queue.longest_wait_ms / 1000))}` : '';
  return (
    <div class="gauges">
      <Gauge
        title="Queue"
        value={count(queue.calls, 'call')}
        note={`of ${number(queue.max_calls)}${wait}`}
        share={queue.calls / queue.max_calls}
      />
      <Gauge
        title="Requests in memory"
        value={byteSize(queue.bytes)}
        note={`of ${byteSize(queue.max_bytes)}`}
        share={queue.bytes / queue.max_bytes}
      />
      <Gauge title="Workers" value={number(workers.count)} note={`${number(workers.idle)} idle`} />
      {workers.bytes === null ? (
        <Gauge title="Memory" value="–" note="This sandbox does not measure it" />
      ) : (
        <Gauge
          title="Memory"
          value={byteSize(workers.bytes)}
          note={`of ${byteSize(workers.max_bytes)} for workers`}
          share={workers.bytes / workers.max_bytes}
        />
      )}
    </div>
  );
}

function ownerOf({ caller }: Group): string {
  if (!caller) return 'All callers';
  return caller.id === INSPECTION ? 'A trial import' : callerName(caller.id, caller.name);
}

const COLUMNS: Column<Group & { index: number }>[] = [
  column('Upload', 'fill', ({ upload }) => (
    <a href={href('tools', upload)}>
      <strong>{upload}</strong>
    </a>
  )),
  column('For', '', ownerOf),
  column('Busy', 'end', ({ busy }) => number(busy)),
  column('Idle', 'end', ({ idle }) => number(idle)),
  column('Starting', 'end', ({ starting }) => number(starting)),
  column('Queued calls', 'end', ({ waiting }) => number(waiting)),
  column('Memory', 'end', ({ bytes }) => (bytes === null ? '–' : byteSize(bytes))),
];

const NO_WORKERS = (
  <p class="panel panel-body muted">There is no worker. One starts when an upload is called.</p>
);

export function WorkersTable({ groups }: { groups: readonly Group[] }): VNode {
  const shown = groups.slice(0, MAX_GROUPS).map((group, index) => ({ ...group, index }));
  return (
    <>
      <Table items={shown} keyField="index" columns={COLUMNS} empty={NO_WORKERS} />
      {groups.length > shown.length && (
        <p class="hint">
          The largest {MAX_GROUPS} of {number(groups.length)}.
        </p>
      )}
    </>
  );
}
