import {
  BadGatewayException,
  type CanActivate,
  Injectable,
  mixin,
  type Type,
} from '@nestjs/common';
import { NotFoundError } from '../common/refusals';
import { ToolFailure } from '../common/tool-error';
import { Settings } from '../config/settings';

/** A guard for routes that are off when their toolset is. */
export function needsToolset(toolset: Settings['gateway']['toolsets'][number]): Type<CanActivate> {
  @Injectable()
  class ToolsetGuard implements CanActivate {
    constructor(private readonly settings: Settings) {}

    canActivate(): boolean {
      if (this.settings.gateway.toolsets.includes(toolset)) return true;
      throw new NotFoundError(`${toolset} is not in this server's MCP_BOX_TOOLSETS.`);
    }
  }
  return mixin(ToolsetGuard);
}

/** On a route, a `ToolFailure` is reported as a failure of the upstream host or site. */
export function rethrowAsBadGateway(error: unknown): never {
  throw error instanceof ToolFailure ? new BadGatewayException(error.message) : error;
}
