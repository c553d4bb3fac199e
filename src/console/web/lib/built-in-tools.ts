import type { CallResponse } from '../../../calls/calls.dto';
import { ApiError, path } from '../../../common/rest-client';
import { ANSWER_SOON, api } from './api';

/** The names of tools and of their arguments, which mean something only to a model. */
const TOOL_ADVICE =
  /(?<![\w/.-])((list|check)_hosts|(get|add|remove|trust)_host|copy_id|(get_job|list_jobs)|llms_(list_sources|add_source|index|search|fetch)|scope=(full|index)|(sudo|tty)=(true|false))(?![\w/-])/;

/** Drops the sentences of a built-in tool's message that tell a model which tool to call next. */
export function withoutToolAdvice(message: string): string {
  const sentences = message.split(/(?<=\.) /).filter((sentence) => !TOOL_ADVICE.test(sentence));
  return sentences.join(' ') || message;
}

export function rethrowWithoutToolAdvice(error: unknown): never {
  throw error instanceof ApiError
    ? new ApiError(error.status, withoutToolAdvice(error.message))
    : error;
}

/** Does something through a built-in tool, so that approval rules and the call log cover it. */
export async function runBuiltIn(tool: string, body: object): Promise<void> {
  const options = { body, headers: ANSWER_SOON };
  const { status, isError, content } = await api<CallResponse>('POST', path`call/${tool}`, options);
  if (status === 'pending') {
    throw new Error(
      'Nothing has happened yet: an approval rule covers this. It is now under Approvals, and ' +
        'runs once someone else approves it. You need not ask again.',
    );
  }
  if (status) throw new Error('This was approved, and is still under way. You need not ask again.');
  const text = content.flatMap(({ text }) => (typeof text === 'string' ? text : []));
  if (isError) throw new Error(withoutToolAdvice(text.join('\n')));
}
