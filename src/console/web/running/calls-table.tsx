import type { VNode } from 'preact';
import { path } from '../../../common/rest-client';
import type { RunningCall } from '../../../running/running.dto';
import { api, hasStatus } from '../lib/api';
import { callerName } from '../lib/callers';
import { number, timeSpan } from '../lib/format';
import { href } from '../router';
import { confirm } from '../ui/dialog';
import { Badge, toast, type Tone } from '../ui/feedback';
import { column, type Column, RowAction, Table } from '../ui/table';

const STATES: Record<RunningCall['state'], readonly [label: string, tone: Tone]> = {
  queued: ['queued', 'plain'],
  awaiting_approval: ['waiting for approval', 'warn'],
  awaiting_input: ['waiting for its client', 'warn'],
  running: ['running', 'good'],
  cancelling: ['cancelling', 'bad'],
};

async function cancel({ id, tool, caller }: RunningCall): Promise<void> {
  const text = `${callerName(caller.id, caller.name)} is told that an admin cancelled it. What it has done so far is not undone.`;
  if (!(await confirm({ title: `Stop this call of ${tool}?`, text, verb: 'Stop the call' })))
    return;
  await api('POST', path`running/${id}/cancel`).catch((error: unknown) => {
    // The row of a call that has ended is gone, so it cannot show the failure.
    if (hasStatus(error, 404, 409)) toast(`Not cancelled. ${error.message}`);
    throw error;
  });
  toast(`Told ${tool} to stop.`);
}

function Name({ call }: { call: RunningCall }): VNode {
  const args = call.arguments === undefined ? '' : JSON.stringify(call.arguments);
  const notes = [
    call.inside && `inside ${call.inside}`,
    call.background && call.state !== 'awaiting_approval' && 'in the background',
    !call.here && 'on another replica',
  ].filter(Boolean);
  return (
    <span class="two-lines">
      <span class="mono" title={args}>
        <strong>{call.tool}</strong> <span class="muted">{args}</span>
      </span>
      {notes.length > 0 && <span class="hint">{notes.join(' · ')}</span>}
    </span>
  );
}

function State({ call: { id, state, approval } }: { call: RunningCall }): VNode {
  const [label, tone] = STATES[state];
  const badge = <Badge tone={tone}>{label}</Badge>;
  if (state !== 'awaiting_approval') return badge;
  // A runbook waits for the approval of one of its own calls.
  return <a href={approval ? href('approvals', id) : href('approvals')}>{badge}</a>;
}

function Progress({ of }: { of: NonNullable<RunningCall['progress']> }): VNode {
  const { progress, total, message } = of;
  const done = number(progress) + (total === undefined ? '' : ` of ${number(total)}`);
  return (
    <span class="two-lines call-progress">
      <span title={message}>
        {done} <span class="muted">{message}</span>
      </span>
      {total ? <progress aria-label="Progress" value={progress} max={total} /> : null}
    </span>
  );
}

export function CallsTable(props: {
  calls: readonly RunningCall[];
  now: number;
  isFiltered: boolean;
}): VNode {
  const ageOf = ({ started_at }: RunningCall): number =>
    Math.max(0, Math.floor((props.now - Date.parse(started_at)) / 1000));
  const columns: Column<RunningCall>[] = [
    column('Call', 'fill', (call) => <Name call={call} />),
    column('Caller', '', ({ caller }) => callerName(caller.id, caller.name)),
    column('State', '', (call) => <State call={call} />),
    column('Progress', '', ({ progress }) => progress && <Progress of={progress} />),
    column('Age', 'end', (call) => timeSpan(ageOf(call))),
    column('', 'end', (call) =>
      call.state === 'cancelling' ? null : (
        <RowAction verb="Cancel" of={call.tool} action={() => cancel(call)} />
      ),
    ),
  ];
  const empty = (
    <p class="panel panel-body muted">
      {props.isFiltered ? 'No call under way matches.' : 'No call is under way.'} Those that have
      ended are under <a href={href('activity')}>Activity</a>.
    </p>
  );
  return <Table items={props.calls} keyField="id" columns={columns} empty={empty} />;
}
