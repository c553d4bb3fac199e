import type { CallContext } from '../common/call-context';
import type { SecretMask } from '../common/secret-mask';

/** The context with a mask on all that a tool can say to its client before the result. */
export function maskedContext(context: CallContext, mask: SecretMask): CallContext {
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
