import { Reflector } from '@nestjs/core';
import type { Scope } from '../common/scopes';

/** Says who may use a route. `AccessGuard` refuses a route without it to everyone. */
export const Access = Reflector.createDecorator<Scope | 'anyone'>();
