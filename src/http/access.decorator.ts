import { applyDecorators } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiSecurity } from '@nestjs/swagger';
import type { Scope } from '../common/scopes';

/** Any one of the scopes will do. A refusal names the first. */
export type Rule = ['anyone'] | [Scope, ...Scope[]];

export const AccessRule = Reflector.createDecorator<Rule>();

/** Says who may use a route. `AccessGuard` refuses a route without it to everyone. */
export function Access(...rule: Rule): MethodDecorator {
  const alternatives = rule.map((scope) => ApiSecurity(scope === 'anyone' ? {} : { key: [scope] }));
  return applyDecorators(AccessRule(rule), ...alternatives);
}
