import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { hostTestFor } from '../../catalogue/tool-hosts';
import { toolError } from '../../common/tool-error';
import type { Call, CallStep } from '../call';

/** Restricts a built-in tool to the SSH hosts of the key or grant that allows the call. */
@Injectable()
export class HostsStep implements CallStep {
  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const refused = this.restrict(call);
    if (refused === undefined) return next();
    // The message does not reveal whether the host exists.
    return Promise.resolve(
      toolError(
        `The host ${JSON.stringify(refused)} is not among the "hosts" of the key or grant that allows this call.`,
      ),
    );
  }

  /** Returns a host that the call names and may not use. A tool that takes globs checks its own. */
  restrict(call: Call): string | undefined {
    const { caller, target, name } = call;
    const mayUseHost = target && hostTestFor(caller, target.entry, name);
    if (!mayUseHost) return undefined;
    call.context = { ...call.context, mayUseHost };
    return target.entry.hostArgument?.globs
      ? undefined
      : call.hosts.find((alias) => !mayUseHost(alias));
  }
}
