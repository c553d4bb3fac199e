import { useEffect, useRef, useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import { ANSWER_SOON, api, hasStatus } from '../lib/api';
import { failedReply, post, type Reply } from './reply';

/** A call made from the form. `Inputs` identifies the values and the tool version that it used. */
interface Progress<Inputs> {
  readonly began: Inputs;
  /** The inputs at the time of the latest reply. */
  readonly replied: Inputs;
  /** The latest reply, with the log messages of all replies. */
  readonly reply: Reply;
  /** Whether it ended in its first request. */
  readonly isDirect: boolean;
}

export interface FormCall<Inputs> {
  readonly progress?: Progress<Inputs>;
  readonly start: (tool: string, body: string | FormData) => Promise<void>;
  /** For the questions of the latest reply. */
  readonly answer: (body: string) => Promise<void>;
  /** For a call that went on in the background. */
  readonly end: (reply: Reply) => void;
  /** Cancels the request under way, or the call that waits for an answer. */
  readonly stop: () => Promise<void>;
}

/** Follows one call at a time through its requests. */
export function useCall<Inputs>(inputs: Inputs): FormCall<Inputs> {
  const [progress, setProgress] = useState<Progress<Inputs>>();
  const request = useRef<AbortController>(null);
  const latest = useRef({ inputs, progress });
  latest.current = { inputs, progress };

  const exchange = (route: string, body: string | FormData): Promise<Reply> => {
    const { signal } = (request.current = new AbortController());
    const headers = { Prefer: `${ANSWER_SOON.Prefer}, questions` };
    return post(route, { body, signal, headers }).finally(() => (request.current = null));
  };
  const start = async (tool: string, body: string | FormData): Promise<void> => {
    setProgress(undefined);
    const reply = await exchange(path`call/${tool}`, body);
    setProgress({ began: inputs, replied: latest.current.inputs, reply, isDirect: true });
  };
  const end = (reply: Reply): void =>
    setProgress(
      (last) =>
        last && {
          began: last.began,
          replied: latest.current.inputs,
          reply: { ...reply, lines: [...last.reply.lines, ...reply.lines] },
          isDirect: false,
        },
    );
  const answer = async (body: string): Promise<void> => {
    if (!progress?.reply.requestState) return;
    try {
      end(await exchange(path`questions/${progress.reply.requestState}`, body));
    } catch (error) {
      // After any other failure, the answer can be sent again.
      if (!hasStatus(error, 404)) throw error;
      end(failedReply(progress.reply, error.message));
    }
  };
  const stop = async (): Promise<void> => {
    const reply = latest.current.progress?.reply;
    const isUnderWay = request.current !== null;
    request.current?.abort();
    if (!reply?.requestState) return;
    if (!isUnderWay) await api('DELETE', path`questions/${reply.requestState}`).catch(unlessGone);
    end(failedReply(reply, 'The call was cancelled.'));
  };
  // A question that nobody can answer any more would keep its worker until the call's time is up.
  useEffect(() => () => void stop().catch(() => undefined), []);
  return { progress, start, answer, end, stop };
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
