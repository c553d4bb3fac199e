import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { Approval } from '../../../calls/approvals/approval.dto';
import { path } from '../../../common/rest-client';
import { hasStatus, send } from '../lib/api';
import { clockTime, count } from '../lib/format';
import { POLL_TIMEOUT_MS, queryClient } from '../lib/queries';
import { href } from '../router';
import { Button } from '../ui/controls';
import { Facts } from '../ui/facts';
import { Await, Empty, Notice } from '../ui/feedback';
import { PageHead, Panel } from '../ui/layout';
import { Decision } from './decision';
import { argumentsIn } from './exact-arguments';
import { ArgumentList, ExactText } from './exact-text';
import { StatusBadge, TimeLeft } from './status';

const POLL_MS = 2000;
/** Each poll brings the arguments again. */
const LONG_POLL_MS = 15_000;
/** Laying out more than this many characters can freeze a phone, so the reader asks for it. */
const LONG = 100_000;
const OPEN: readonly Approval['status'][] = ['pending', 'approved', 'running'];

interface Reply {
  readonly approval: Approval;
  /** As it came, with all the digits of its numbers. */
  readonly json: string;
}

/** Null if there is none. */
async function read(id: string, signal: AbortSignal): Promise<Reply | null> {
  try {
    const options = { signal, timeoutMs: POLL_TIMEOUT_MS };
    const json = await (await send('GET', path`approvals/${id}`, options)).text();
    return { approval: JSON.parse(json) as Approval, json };
  } catch (error) {
    if (hasStatus(error, 404)) return null;
    throw error;
  }
}

function CallFacts({ approval }: { approval: Approval }): VNode {
  const { status, caller, tool, inside, upload, version, rules, addresses } = approval;
  const facts = {
    Caller: (
      <span class="two-lines">
        <ExactText text={caller.name ?? caller.id} />
        {caller.name && <span class="hint">{caller.id}</span>}
      </span>
    ),
    Roles: caller.roles?.join(', ') || <span class="muted">None</span>,
    Tool: <code>{tool}</code>,
    'Inside the runbook': inside && <code>{inside}</code>,
    Upload: upload && (version === undefined ? upload : `${upload}, version ${version}`),
    Rules: rules.join(', '),
    Asked: clockTime(approval.created_at),
    'Time left': status === 'pending' && <TimeLeft until={approval.expires_at} />,
  };
  return (
    <Facts of={facts}>
      {addresses.length > 0 && (
        <div class="hosts">
          <dt>{count(addresses.length, 'host')}</dt>
          {addresses.map(({ alias, address }) => (
            <dd>
              <strong class="mono">
                <ExactText text={alias} />
              </strong>{' '}
              <span class={address ? 'muted mono' : 'muted'}>
                <ExactText text={address ?? '(no known address)'} />
              </span>
            </dd>
          ))}
        </div>
      )}
    </Facts>
  );
}

function Review({ reply, error }: { reply: Reply; error: Error | null }): VNode {
  const { approval } = reply;
  // The server drops the exact arguments when the wait ends, so the first that came stay.
  const first = useRef(reply).current;
  const [isShown, setShown] = useState(first.json.length <= LONG);
  const list = useMemo(
    () => isShown && <ArgumentList items={argumentsIn(first.json)} />,
    [isShown],
  );

  const onDecided = (decided: Approval): void =>
    void queryClient.setQueryData(['approval', decided.id], { ...reply, approval: decided });
  let obstacle: string | undefined;
  if (!isShown) obstacle = 'Show the arguments before you approve.';
  if (error) obstacle = `This page may be out of date. ${error.message}`;
  const decision = <Decision approval={approval} obstacle={obstacle} onDecided={onDecided} />;
  const wasPending = first.approval.status === 'pending';
  // The buttons come after all that must be read. Someone who comes too late is told so first.
  return (
    <div class="approval stack">
      {!wasPending && decision}
      <Panel title="Call">
        <div class="panel-body">
          <CallFacts approval={approval} />
        </div>
      </Panel>
      <Panel title="Arguments">
        <div class="panel-body stack">
          {list || (
            <Notice tone="warn">
              <span>They have about {count(first.json.length, 'character')}.</span>
              <Button onClick={() => setShown(true)}>Show them</Button>
            </Notice>
          )}
          <p class="hint">
            {wasPending
              ? 'These are the whole arguments. Only secrets are masked.'
              : 'The wait is over, so these are as in the call log, which cuts long values short.'}
          </p>
        </div>
      </Panel>
      {wasPending && decision}
    </div>
  );
}

function pollInterval(reply?: Reply | null): number | false {
  if (reply === undefined) return POLL_MS;
  if (reply === null || !OPEN.includes(reply.approval.status)) return false;
  return reply.json.length > LONG ? LONG_POLL_MS : POLL_MS;
}

export function ApprovalPage({ id }: { id: string }): VNode {
  const loaded = useQuery({
    queryKey: ['approval', id],
    queryFn: ({ signal }) => read(id, signal),
    refetchInterval: ({ state }) => pollInterval(state.data),
  });
  const approval = loaded.data?.approval;
  return (
    <>
      <PageHead
        title={approval?.tool ?? 'Call'}
        parent={[href('approvals'), 'Approvals']}
        about={
          <>
            {approval && <StatusBadge status={approval.status} />}
            <code>{id}</code>
          </>
        }
      />
      <Await query={loaded}>
        {(reply) =>
          reply ? (
            <Review reply={reply} error={loaded.error} />
          ) : (
            <Empty icon="search" title="No approval has this id">
              The link may be incomplete, or the call ended too long ago to be kept.
            </Empty>
          )
        }
      </Await>
    </>
  );
}
