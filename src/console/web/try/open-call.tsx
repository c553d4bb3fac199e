import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { CallResponse } from '../../../calls/calls.dto';
import { ApiError } from '../../../common/rest-client';
import { api, callTool } from '../lib/api';
import { useAction } from '../lib/queries';
import { href } from '../router';
import { Button } from '../ui/controls';
import { Badge, Problem } from '../ui/feedback';

/** `get_call` answers early only when the call ends, so this is how late other news may be. */
const WAIT_SECONDS = 4;
const PAUSE_MS = 1000;

interface Standing {
  readonly call_id: string;
  readonly status: string;
  readonly waiting?: boolean;
  readonly progress?: { progress: number; total?: number; message?: string };
}

/** Undefined where the answer is the call's own result. */
function standingIn({ _meta }: CallResponse, id: string): Standing | undefined {
  const standing = (_meta as Record<string, Standing | undefined> | undefined)?.['mcp-box/call'];
  return standing?.call_id === id ? standing : undefined;
}

function describe({ status, waiting, progress }: Standing): string {
  if (status === 'pending') return 'Nothing has run yet. Someone else must approve this call.';
  if (waiting) return 'The call has started, and one of its steps waits for approval.';
  if (!progress) return 'The call is running.';
  const done = [progress.progress, progress.total].filter((each) => each !== undefined);
  return `Progress: ${done.join(' of ')}${progress.message ? ` (${progress.message})` : ''}.`;
}

interface OpenCallProps {
  /** The answer that gave the call's id. */
  accepted: CallResponse;
  onEnd: (result: CallResponse) => void;
}

/** Follows a call that has outlived its request, until it ends. */
export function OpenCall({ accepted, onEnd }: OpenCallProps): VNode {
  const { call_id } = accepted;
  const loaded = useQuery({
    queryKey: ['call', call_id],
    queryFn: ({ signal }) => {
      const body = { call_id, wait: WAIT_SECONDS };
      return api<CallResponse>('POST', 'call/get_call', { body, signal, timeoutMs: 30_000 }).catch(
        (error: unknown) => {
          // The call ended with a protocol error, or is no longer kept.
          if (!(error instanceof ApiError) || error.status !== 404) throw error;
          return { ...accepted, _meta: {}, ...failure(error.message) };
        },
      );
    },
    refetchInterval: ({ state }) =>
      standingIn(state.data ?? accepted, call_id) !== undefined && PAUSE_MS,
  });
  const standing = standingIn(loaded.data ?? accepted, call_id);
  useEffect(() => void (!standing && loaded.data && onEnd(loaded.data)), [loaded.data]);
  const cancelling = useAction();
  const cancel = (): void => cancelling.run(() => callTool('cancel_call', { call_id }));

  const isWaiting = standing?.status === 'pending' || standing?.waiting;
  const page = standing?.waiting ? href('approvals') : href('approvals', call_id);
  return (
    <section class="result stack" aria-label="Result">
      <div class="row" role="status">
        <Badge tone="warn">{isWaiting ? 'waits for approval' : 'runs in the background'}</Badge>
        <span class="muted">{standing && describe(standing)}</span>
      </div>
      {loaded.error && (
        <Problem error={new Error(`No news of the call. ${loaded.error.message}`)} />
      )}
      <div class="row">
        <Button busy={cancelling.busy} onClick={cancel}>
          Cancel call
        </Button>
        {isWaiting && <a href={page}>See the request</a>}
      </div>
      <Problem error={cancelling.error} />
      <p class="hint">
        It goes on if you leave this page. Its id is <code>{call_id}</code>.
      </p>
    </section>
  );
}

function failure(text: string): Pick<CallResponse, 'isError' | 'content' | 'structuredContent'> {
  return { isError: true, content: [{ type: 'text', text }], structuredContent: undefined };
}
