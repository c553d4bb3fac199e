import { applyDecorators } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiSecurity } from '@nestjs/swagger';
import type { Scope } from '../common/scopes';

export const AccessRule = Reflector.createDecorator<Scope | 'anyone'>();

/** Says who may use a route. `AccessGuard` refuses a route without it to everyone. */
export function Access(rule: Scope | 'anyone'): MethodDecorator {
  return applyDecorators(AccessRule(rule), ApiSecurity(rule === 'anyone' ? {} : { key: [rule] }));
}
