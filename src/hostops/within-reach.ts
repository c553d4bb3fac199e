import { toolError } from '../common/tool-error';
import type { BuiltinTool } from '../gateway/builtin-tool';

/**
 * Refuses a call that names a host beyond its key or grant, in words that do not tell whether there is
 * such a host. Tools that take patterns, or list hosts, narrow those themselves.
 */
export function withinReach(tool: BuiltinTool): BuiltinTool {
  return {
    ...tool,
    call: async (args, context) => {
      const { mayUseHost } = context;
      const named = [args.host, args.alias, args.aliases]
        .flat()
        .filter((value) => typeof value === 'string');
      const beyond = mayUseHost && named.find((alias) => !mayUseHost(alias));
      if (beyond === undefined) return tool.call(args, context);
      return toolError(
        `The host ${JSON.stringify(beyond)} is not among the "hosts" of the key or grant that allows this call.`,
      );
    },
  };
}
