import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { CallResponse, QuestionsResponse } from '../../../calls/calls.dto';
import { path } from '../../../common/rest-client';
import { api, hasStatus } from '../lib/api';
import { runBuiltIn } from '../lib/built-in-tools';
import { useGet } from '../lib/queries';
import { href } from '../router';
import { ActionButton } from '../ui/action-button';
import { Badge, Problem } from '../ui/feedback';
import { Messages } from './call-result';
import { Question } from './question';
import { failedReply, post, type Reply } from './reply';

/** `get_call` answers early only when the call ends, so progress can be this many seconds late. */
const WAIT_SECONDS = 4;
const PAUSE_MS = 1000;

interface CallStatus {
  readonly call_id: string;
  readonly status: string;
  readonly waiting?: boolean;
  readonly progress?: { progress: number; total?: number; message?: string };
}

/** Undefined once the reply is the call's final result. */
function statusIn({ _meta }: CallResponse, id: string): CallStatus | undefined {
  const current = (_meta as Record<string, CallStatus | undefined> | undefined)?.['mcp-box/call'];
  return current?.call_id === id ? current : undefined;
}

function describe({ status, waiting, progress }: CallStatus): string {
  if (status === 'pending') return 'Nothing has run yet. Someone else must approve this call.';
  if (waiting) return 'The call has started, and one of its steps waits for approval.';
  if (!progress) return 'The call is running.';
  const done = [progress.progress, progress.total].filter((each) => each !== undefined);
  return `Progress: ${done.join(' of ')}${progress.message ? ` (${progress.message})` : ''}.`;
}

interface OpenCallProps {
  /** The answer that gave the call's id. */
  accepted: Reply;
  onEnd: (result: Reply) => void;
}

/** Follows a call that has outlived its request, until it ends. */
export function OpenCall({ accepted, onEnd }: OpenCallProps): VNode {
  const { call_id } = accepted;
  const loaded = useQuery({
    queryKey: ['call', call_id],
    queryFn: ({ signal }) => {
      const body = { call_id, wait: WAIT_SECONDS };
      return post('call/get_call', { body, signal, timeoutMs: 30_000 }).catch((error: unknown) => {
        // The call ended with a protocol error, or is no longer kept.
        if (!hasStatus(error, 404)) throw error;
        return failedReply(accepted, error.message);
      });
    },
    refetchInterval: ({ state }) =>
      statusIn(state.data ?? accepted, call_id) !== undefined && PAUSE_MS,
  });
  const current = statusIn(loaded.data ?? accepted, call_id);
  useEffect(() => void (!current && loaded.data && onEnd(loaded.data)), [loaded.data]);

  const route = path`calls/${call_id}/questions`;
  const asked = useGet<QuestionsResponse>(route, {}, { refetchInterval: PAUSE_MS });
  const requests = asked.data?.inputRequests ?? {};
  const [question] = Object.keys(requests);
  const cancel = (
    <ActionButton action={() => runBuiltIn('cancel_call', { call_id })}>Cancel call</ActionButton>
  );

  const isWaiting = current?.status === 'pending' || current?.waiting;
  const page = current?.waiting ? href('approvals') : href('approvals', call_id);
  const state = isWaiting ? 'waits for approval' : 'runs in the background';
  const error = loaded.error ?? asked.error;
  return (
    <section class="result stack" aria-label="Result">
      <div class="row" role="status">
        <Badge tone="warn">{question ? 'waits for your answer' : state}</Badge>
        <span class="muted">{current && !question && describe(current)}</span>
      </div>
      {error && <Problem error={new Error(`The call’s status is unknown. ${error.message}`)} />}
      <Messages lines={accepted.lines} />
      {question ? (
        <Question
          key={question}
          requests={requests}
          onAnswer={(body) => api('POST', route, { body })}
        >
          {cancel}
        </Question>
      ) : (
        <div class="row">
          {cancel}
          {isWaiting && <a href={page}>See the request</a>}
        </div>
      )}
      <p class="hint">
        It goes on if you leave this page. Its id is <code>{call_id}</code>.
      </p>
    </section>
  );
}
