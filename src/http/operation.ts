import { Reflector } from '@nestjs/core';
import type { z } from 'zod';

type Dto = new () => object;

export interface OperationDescription {
  readonly summary: string;
  readonly params?: Dto;
  readonly query?: Dto;
  /** A DTO, the text of a Python file, or any JSON object. */
  readonly body?: Dto | 'code' | 'object';
  /** Absent where there is no body; a string is a media type. */
  readonly returns?: z.ZodType | string;
  /** Further statuses of success, besides the route's own. */
  readonly alsoStatus?: number;
}

/** Describes a route in /openapi.json. */
export const Operation = Reflector.createDecorator<OperationDescription>();
