import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { WaitingResponse } from '../../../calls/calls.dto';
import { path } from '../../../common/rest-client';
import { useGet } from '../lib/queries';
import { ActionButton } from '../ui/action-button';
import { Badge, Problem } from '../ui/feedback';
import { Messages } from './call-result';
import { Question } from './question';
import type { Reply } from './reply';

const POLL_MS = 2000;

interface ParkedCallProps {
  /** The `requestState` of the reply. Give the component a new key when it changes. */
  state: string;
  reply: Reply;
  onAnswer: (body: string) => Promise<void>;
  onCancel: () => Promise<void>;
}

/** A call whose reply was a question. It may end unanswered, as by its time limit. */
export function ParkedCall({ state, reply, onAnswer, onCancel }: ParkedCallProps): VNode {
  const { data, error, dataUpdatedAt } = useGet<WaitingResponse>(
    path`questions/${state}`,
    {},
    { refetchInterval: POLL_MS },
  );
  // The call stops waiting also when this page answers or cancels it, and that request has the result.
  const requests = useRef(0);
  const counted = (request: Promise<void>): Promise<void> => {
    requests.current++;
    return request.finally(() => requests.current--);
  };
  useEffect(() => {
    if (data?.waiting !== false || requests.current > 0) return;
    // After a failure, the next poll tries again.
    counted(onAnswer('{"inputResponses":{}}')).catch(() => undefined);
  }, [dataUpdatedAt]);

  return (
    <section class="result stack" aria-label="Result">
      <div class="row" role="status">
        <Badge tone="warn">waits for your answer</Badge>
      </div>
      {error && <Problem error={new Error(`The call’s status is unknown. ${error.message}`)} />}
      <Messages lines={reply.lines} />
      <Question requests={reply.inputRequests ?? {}} onAnswer={(body) => counted(onAnswer(body))}>
        <ActionButton action={() => counted(onCancel())}>Cancel call</ActionButton>
      </Question>
    </section>
  );
}
