import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { CANCELLED, CANCELLED_BY_ADMIN } from '../../common/tool-error';
import type { StoredCall } from '../../storage/calls/stored-calls.repository';

/** In the `_meta` of an answer that is not the call's result yet. */
export const CALL_META = 'mcp-box/call';

/** A sentence about the call's status, for the caller's model. */
export function describeStatus({
  status,
  approval,
  progress,
  waiting,
  questions,
  problem,
  result_bytes,
  cancelled_by,
}: StoredCall): string {
  const decider = approval?.decided_by?.name ?? approval?.decided_by?.id;
  const done =
    progress &&
    `${progress.progress}${progress.total === undefined ? '' : ` of ${progress.total}`}`;
  switch (status) {
    case 'pending':
      return `This call needs a person's approval, and nothing has run yet. It waits until ${approval?.expires_at}.`;
    case 'approved':
      return `This call was approved by ${decider}, and is about to run.`;
    case 'running':
      if (questions) return 'This call waits for its client to answer a question.';
      if (waiting)
        return "This call has started, and one of its steps now waits for a person's approval.";
      return `This call is still running.${done ? ` Progress: ${done}${progress.message ? ` (${progress.message})` : ''}.` : ''}`;
    case 'completed':
      if (result_bytes !== undefined) return 'This call has run.';
      return 'This call has run. Its result is not kept: it was returned to the original request, or deleted to make room for newer results.';
    case 'denied':
      return `This call was denied by ${decider}, so nothing was run.${approval?.reason ? ` Reason: ${approval.reason}` : ''}`;
    case 'expired':
      return 'Nobody approved this call before its request expired, so nothing was run.';
    case 'void':
      return `The request to approve this call is void, so nothing was run. ${problem}`;
    case 'cancelled':
      return describeCancellation({ cancelled_by });
    case 'interrupted':
      return 'This call was interrupted, as its server stopped while it ran. It may have done part of its work, and is not run again.';
  }
}

export function describeCancellation({ cancelled_by }: Pick<StoredCall, 'cancelled_by'>): string {
  return cancelled_by ? CANCELLED_BY_ADMIN : CANCELLED;
}

/** A call that has not ended, as `get_call` shows it. */
export function openCallResult(call: StoredCall): CallToolResult {
  const { id: call_id, status, progress } = call;
  const next = `For its result, call get_call with {"call_id": "${call_id}"}, which waits for it. Do not make the call again. cancel_call stops it.`;
  const structuredContent = { call_id, status, progress, ...(call.waiting && { waiting: true }) };
  return {
    content: [{ type: 'text', text: `${describeStatus(call)} ${next}` }],
    structuredContent,
    _meta: { [CALL_META]: structuredContent },
  };
}

/**
 * The result that carries a call id instead of the tool's result. Clients reject a result that does
 * not match the output schema, unless it is marked as an error.
 */
export function handleResult(call: StoredCall, tool: Tool | undefined): CallToolResult {
  const { structuredContent, ...result } = openCallResult(call);
  return tool?.outputSchema ? { ...result, isError: true } : { ...result, structuredContent };
}
