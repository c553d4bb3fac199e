import {
  type CanActivate,
  createParamDecorator,
  type ExecutionContext,
  ForbiddenException,
  Injectable,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { AccessRule, type Rule } from '../http/access.decorator';
import { AccessService } from './access.service';
import type { Caller } from './caller';

type IdentifiedRequest = FastifyRequest & { caller?: Caller };

/** Only for a route whose access rule is a scope. */
export function callerIn(context: ExecutionContext): Caller {
  return context.switchToHttp().getRequest<IdentifiedRequest>().caller as Caller;
}

export const CurrentCaller = createParamDecorator((_data: unknown, context: ExecutionContext) =>
  callerIn(context),
);

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly access: AccessService,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const rule = this.reflector.get<Rule | undefined>(AccessRule, context.getHandler());
    if (rule === undefined) throw new ForbiddenException('This route declares no access rule.');
    if (rule[0] === 'anyone') return true;
    const http = context.switchToHttp();
    const { raw } = http.getResponse<FastifyReply>();
    http.getRequest<IdentifiedRequest>().caller = await this.access.authorize(raw, ...rule);
    return true;
  }
}
