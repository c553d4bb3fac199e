import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import {
  ArrayNotEmpty,
  IsIn,
  IsNumber,
  IsOptional,
  IsPositive,
  IsString,
  Matches,
  Max,
  MaxLength,
  ValidateBy,
} from 'class-validator';
import { z } from 'zod';
import { Patterns } from '../../access/rights.dto';
import { MAX_CALL_SECONDS } from '../../config/approvals.definitions';
import { PageQuery } from '../../http/page.dto';
import { CALL_STATUSES, person, resolvedHost } from '../../storage/calls/stored-calls.repository';
import { approvalRule } from '../../storage/records/approval-rules.repository';

const RULE_NAME = /^[\w-]{1,100}$/;

const NamesSomething = (): PropertyDecorator =>
  ValidateBy({
    name: 'namesSomething',
    validator: {
      validate: (patterns: unknown) =>
        !Array.isArray(patterns) || patterns.some((each) => !String(each).startsWith('!')),
      defaultMessage: () =>
        '$property matches nothing, so the rule would apply to no call. To match all but some, write ["*", "!name"]',
    },
  });

export class RuleParams {
  @Matches(RULE_NAME, { message: 'A rule\'s name has 1 to 100 of A-Z, a-z, 0-9, "_" and "-".' })
  readonly name!: string;
}

/** No list may be empty, because the rule would then match no call. */
@ApiSchema({ additionalProperties: false })
export class RuleDto {
  @NamesSomething()
  @Patterns()
  readonly tools!: string[];

  /** The rule covers a call if any of its hosts matches. Left out, it covers every call of its tools. */
  @IsOptional()
  @NamesSomething()
  @Patterns()
  readonly hosts?: string[];

  /** Only for callers who have one of these roles. */
  @IsOptional()
  @ArrayNotEmpty()
  @Patterns()
  readonly roles?: string[];

  /** Not for callers who have one of these roles. */
  @IsOptional()
  @Patterns()
  readonly exempt_roles?: string[];

  /** Seconds for which a call waits. Of several rules, the shortest counts. */
  @IsOptional()
  @Max(MAX_CALL_SECONDS)
  @IsPositive()
  @IsNumber({}, { message: '$property must be a number' })
  @ApiProperty({ minimum: 0, exclusiveMinimum: true })
  readonly expires_in?: number;
}

export class ApprovalsQuery extends PageQuery {
  /** `all` also lists those that have been decided, for as long as they are kept. */
  @IsOptional()
  @IsIn(['pending', 'all'])
  readonly status?: 'pending' | 'all';
}

@ApiSchema({ additionalProperties: false })
export class DecisionDto {
  /** The caller is told it, and the audit trail keeps it. */
  @IsOptional()
  @MaxLength(2000)
  @IsString()
  readonly reason?: string;
}

export const namedRule = approvalRule.extend({ name: z.string() });

export const approvalSchema = z.object({
  id: z.string().describe("The call's call_id"),
  status: z.enum(CALL_STATUSES),
  caller: person.extend({ roles: z.array(z.string()).optional() }),
  tool: z.string(),
  inside: z.string().optional().describe('The runbook that made the call'),
  upload: z.string().optional(),
  version: z.int().optional(),
  arguments: z
    .unknown()
    .describe(
      'Complete while the call is pending, and afterwards as in the call log. Secrets are masked',
    ),
  arguments_cut: z
    .boolean()
    .optional()
    .describe('The arguments are too long for a list. Read the approval by its id'),
  hosts: z.array(z.string()),
  addresses: z.array(resolvedHost),
  rules: z.array(z.string()),
  created_at: z.string(),
  expires_at: z.string(),
  decided_by: person.optional(),
  decided_at: z.string().optional(),
  reason: z.string().optional(),
  own: z.boolean().describe('You made the call, so you cannot approve it'),
});

export type NamedRule = z.output<typeof namedRule>;
export type Approval = z.output<typeof approvalSchema>;
