import { ProtocolError, ProtocolErrorCode, type Result } from '@modelcontextprotocol/server';
import { toolError } from '../../common/tool-error';
import { isUrlElicitation } from '../../common/url-elicitation';
import type { StartCall } from '../call';

const DECLINED = 'The user did not agree to open the URL that this needs.';

/**
 * 2026-07-28 has no URL-elicitation error. So its URLs are put to the client as questions, and the
 * call starts again once the user has agreed, as an older client would start it again itself.
 */
export function askingForUrls(method: string, start: StartCall<Result>): StartCall<Result> {
  return (client) => {
    let call = start(client);
    const askAndRepeat = async (error: unknown): Promise<Result> => {
      if (!isUrlElicitation(error) || !client.ask) throw error;
      const requests = error.elicitations.map(
        ({ mode, message, url }, index) =>
          [
            `url-${index}`,
            { method: 'elicitation/create', params: { mode, message, url } },
          ] as const,
      );
      const answers = await client.ask(Object.fromEntries(requests));
      if (Object.values(answers).some(({ action }) => action !== 'accept')) {
        if (method === 'tools/call') return toolError(DECLINED);
        throw new ProtocolError(ProtocolErrorCode.InternalError, DECLINED);
      }
      call = start(client);
      return call.result.catch(askAndRepeat);
    };
    return { result: call.result.catch(askAndRepeat), cancel: () => call.cancel() };
  };
}
