import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { hostsPermitted } from '../../access/permissions';
import { toolError } from '../../common/tool-error';
import type { Call, CallStep } from '../call';

/** Holds a built-in tool to the SSH hosts of the key or grant that allows its call. */
@Injectable()
export class HostsStep implements CallStep {
  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const { caller, target, name } = call;
    if (!caller.permissions || target?.entry.origin) return next();
    const mayUseHost = hostsPermitted(caller.permissions, { name });
    call.context = { ...call.context, mayUseHost };
    if (target?.entry.hostArgument?.globs) return next();
    const refused = call.hosts.find((alias) => !mayUseHost(alias));
    if (refused === undefined) return next();
    // The words do not tell whether there is such a host.
    return Promise.resolve(
      toolError(
        `The host ${JSON.stringify(refused)} is not among the "hosts" of the key or grant that allows this call.`,
      ),
    );
  }
}
