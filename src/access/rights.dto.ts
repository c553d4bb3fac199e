import { applyDecorators } from '@nestjs/common';
import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import {
  ArrayMaxSize,
  IsArray,
  IsIn,
  IsInt,
  IsOptional,
  IsPositive,
  IsString,
  Length,
  Max,
} from 'class-validator';
import { InvalidError } from '../common/refusals';
import { type Scope, SCOPES } from '../common/scopes';
import type { Rights } from '../storage/records/roles.repository';

/** The scopes that allow nothing unless a pattern matches. */
const PATTERN_SCOPES: readonly Scope[] = ['deploy', 'hosts:read', 'hosts:run'];

export const Patterns = (): PropertyDecorator =>
  applyDecorators(
    IsArray(),
    ArrayMaxSize(256),
    IsString({ each: true }),
    Length(1, 300, { each: true }),
    ApiProperty({ type: [String], maxItems: 256, minLength: 1, maxLength: 300 }),
  );

export const PositiveInt = (maximum: number): PropertyDecorator =>
  applyDecorators(
    IsInt(),
    IsPositive(),
    Max(maximum),
    ApiProperty({ type: 'integer', minimum: 0, exclusiveMinimum: true, maximum }),
  );

/** The rights of a role, or a key's own rights. */
@ApiSchema({ additionalProperties: false })
export class RightsDto {
  /** May be left out with the scope admin or approve, and from a key that has roles. */
  @IsOptional()
  @Patterns()
  readonly tools?: string[];

  /** Patterns of the SSH aliases that it may use. By default, all. */
  @IsOptional()
  @Patterns()
  readonly hosts?: string[];

  /** Ids, or patterns of ids, of the authors whose uploads it may call, besides the admin. */
  @IsOptional()
  @Patterns()
  readonly authors?: string[];

  @IsOptional()
  @IsIn(SCOPES, { each: true })
  @IsArray()
  readonly scopes?: Scope[];

  /** Calls per minute. */
  @IsOptional()
  @PositiveInt(1e9)
  readonly rate_limit?: number;
}

/**
 * The requested rights with their defaults filled in. Refuses a restriction that would have no
 * effect.
 */
export function resolveRights(dto: RightsDto, noun: 'key' | 'role', hasRoles = false): Rights {
  const { tools, hosts = ['*'], authors = [], rate_limit = null } = dto;
  const scopes = [...new Set(['call', ...(dto.scopes ?? [])] as const)];
  if (scopes.includes('admin')) {
    if ([...(tools ?? ['*']), ...hosts].join() === '*,*')
      return { tools: ['*'], hosts: ['*'], authors, scopes, rate_limit };
    throw new InvalidError(
      `A ${noun} with the scope admin can make other keys, so tools and hosts cannot narrow it. Leave them out, or set them to ["*"].`,
    );
  }
  const needsPatterns = dto.hosts ?? dto.authors ?? scopes.some((s) => PATTERN_SCOPES.includes(s));
  if (!tools && hasRoles && needsPatterns) throw ownFieldsNeedTools();
  if (!tools && !hasRoles && (needsPatterns || !scopes.includes('approve'))) {
    throw new InvalidError(
      `tools must list what the ${noun} may call, such as ["restart", "report_*"]; ["*"] is everything.`,
    );
  }
  return { tools: tools ?? [], hosts, authors, scopes, rate_limit };
}

export function ownFieldsNeedTools(): InvalidError {
  return new InvalidError(
    "A key's hosts, authors and scopes apply only to its own tools, not to its roles. Give it tools too, or change the role.",
  );
}
