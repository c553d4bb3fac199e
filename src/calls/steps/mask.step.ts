import {
  ProtocolError,
  type Result,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { CallContext } from '../../catalogue/call-context';
import type { SecretMask } from '../../common/secret-mask';
import { isUrlElicitation } from '../../common/url-elicitation';
import type { Call, CallStep } from '../call';

/** Hides an upload's secrets in its result, errors, progress, log messages and questions. */
@Injectable()
export class MaskStep implements CallStep {
  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const mask = call.target?.entry.mask;
    if (!mask) return next();
    call.context = maskedContext(call.context, mask);
    return next().then(
      (result) => mask.result(result),
      (error: unknown) => {
        if (isUrlElicitation(error)) {
          throw new UrlElicitationRequiredError(
            mask.value(error.elicitations),
            mask.text(error.message),
          );
        }
        if (!(error instanceof ProtocolError)) throw error;
        throw new ProtocolError(error.code, mask.text(error.message), mask.value(error.data));
      },
    );
  }
}

function maskedContext(context: CallContext, mask: SecretMask): CallContext {
  const { ask } = context;
  return {
    ...context,
    reportProgress: ({ message, ...progress }) =>
      context.reportProgress({ ...progress, message: mask.value(message) }),
    log: ({ level, logger, data }) =>
      context.log({ level, logger: mask.value(logger), data: mask.value(data) }),
    ask:
      ask &&
      ((requests) => {
        const masked = Object.entries(requests).map(
          ([key, { method, params }]) =>
            [key, { method, params: params && mask.result(params) }] as const,
        );
        return ask(Object.fromEntries(masked));
      }),
  };
}
