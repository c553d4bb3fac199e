import { isDeepStrictEqual } from 'node:util';
import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import {
  ArrayMaxSize,
  IsArray,
  IsIn,
  IsInt,
  IsNumber,
  IsOptional,
  IsPositive,
  Matches,
  Max,
  Min,
} from 'class-validator';
import { z } from 'zod';
import type { Permissions } from '../../access/permissions';
import { isObject } from '../../common/is-object';
import { MAX_CALL_SECONDS } from '../../config/approvals.definitions';
import * as parse from '../../config/parsers';
import { Checked } from '../../http/validation';
import { checkMountPaths } from '../../sandbox/backends/bwrap/mount-targets';
import { parseNetworkRule } from '../../sandbox/egress/network-rule';
import {
  type HostMount,
  type Isolation,
  ISOLATIONS,
  type NetworkPolicy,
  type Policy,
} from '../../sandbox/program';
import { MAX_VARIABLE_LENGTH, VARIABLE_NAME, VARIABLE_NAME_RULE } from '../../secrets/secret.dto';

const MAX_ITEMS = 256;
const MAX_MOUNTS = 32;
const MIN_MEMORY = 32 * 1024 * 1024;

const NAME = VARIABLE_NAME.source.slice(1, -1);
const SECRET_ITEM = new RegExp(`^(${NAME}=)?${NAME}$`);

const TEXTS = { type: 'array', items: { type: 'string' } };
const SIZE = { oneOf: [{ type: 'string', example: '512MiB' }, { type: 'integer' }] };
const GRANT = {
  type: 'object',
  properties: { tools: TEXTS, hosts: TEXTS, authors: TEXTS },
  required: ['tools'],
  additionalProperties: false,
};
const MOUNT = {
  type: 'object',
  properties: {
    source: { type: 'string' },
    target: { type: 'string' },
    writable: { type: 'boolean' },
  },
  required: ['source', 'target'],
  additionalProperties: false,
};
const mountList = z
  .strictObject({ source: z.string(), target: z.string(), writable: z.boolean().optional() })
  .array()
  .max(MAX_MOUNTS);

function isTexts(value: unknown): value is string[] {
  return (
    Array.isArray(value) &&
    value.length <= MAX_ITEMS &&
    value.every((item) => typeof item === 'string' && item !== '' && item.length <= 300)
  );
}

function parseSize(value: unknown): number {
  return parse.bytes(typeof value === 'string' || typeof value === 'number' ? String(value) : '');
}

function checkMemory(value: unknown): void {
  if (parseSize(value) < MIN_MEMORY)
    throw new Error('expected at least "32MiB"; a bare number is bytes');
}

function checkNetwork(value: unknown): void {
  if (value === 'public' || value === 'none') return;
  if (!isTexts(value))
    throw new Error(
      'expected "public", "none", or a list of hosts such as ["*.example.com", "db:5432"]',
    );
  value.forEach((rule) => parseNetworkRule(rule));
}

function checkVariables(value: unknown): void {
  if (!isObject(value) || Object.keys(value).length > MAX_ITEMS)
    throw new Error(`expected an object of at most ${MAX_ITEMS} variables`);
  for (const [name, text] of Object.entries(value)) {
    if (!VARIABLE_NAME.test(name)) throw new Error(`a variable's name is ${VARIABLE_NAME_RULE}`);
    if (typeof text !== 'string' || text.includes('\0') || text.length > MAX_VARIABLE_LENGTH) {
      throw new Error(
        `${name} must be a string of at most ${MAX_VARIABLE_LENGTH} characters, with no NUL`,
      );
    }
  }
}

function checkGrants(value: unknown): void {
  const isGrant = (grant: unknown): boolean =>
    isObject(grant) &&
    'tools' in grant &&
    Object.entries(grant).every(
      ([key, list]) => Object.hasOwn(GRANT.properties, key) && isTexts(list),
    );
  const grants = [value].flat();
  if (grants.length > MAX_ITEMS || !grants.every(isGrant)) {
    throw new Error(
      'expected a list such as [{"tools": ["run"], "hosts": ["web-*"]}]; a grant may also have "authors"',
    );
  }
}

function checkMounts(value: unknown): void {
  const { data } = mountList.safeParse(value);
  if (data) return checkMountPaths(data);
  throw new Error(
    `expected a list of at most ${MAX_MOUNTS}, such as [{"source": "/srv/files", "target": "/mnt/files", "writable": false}]`,
  );
}

/** A policy as an admin writes it, and as it is stored. */
@ApiSchema({ additionalProperties: false })
export class PolicyDto {
  @IsOptional()
  @Checked(checkNetwork, { oneOf: [{ enum: ['public', 'none'] }, TEXTS] })
  readonly network?: NetworkPolicy;

  @IsOptional()
  @Matches(SECRET_ITEM, {
    each: true,
    message: `secrets are names, or VARIABLE=NAME: ${VARIABLE_NAME_RULE}`,
  })
  @ArrayMaxSize(MAX_ITEMS)
  @IsArray()
  @ApiProperty({ type: [String], description: 'NAME, or VARIABLE=NAME' })
  readonly secrets?: readonly string[];

  @IsOptional()
  @Checked(checkVariables, { type: 'object', additionalProperties: { type: 'string' } })
  readonly env?: Readonly<Record<string, string>>;

  @IsOptional()
  @Max(MAX_CALL_SECONDS)
  @IsPositive()
  @IsNumber({}, { message: '$property must be a number' })
  @ApiProperty({ minimum: 0, exclusiveMinimum: true })
  readonly timeout?: number;

  /**
   * A long call returns its id and keeps running. With `task`, MCP clients without task support are
   * refused.
   */
  @IsOptional()
  @IsIn([true, false, 'task'])
  @ApiProperty({ oneOf: [{ type: 'boolean' }, { type: 'string', enum: ['task'] }] })
  readonly background?: boolean | 'task';

  @IsOptional()
  @Checked(checkMemory, SIZE)
  readonly memory?: string | number;

  @IsOptional()
  @Max(1024)
  @Min(1)
  @IsInt({ message: '$property must be a whole number' })
  @ApiProperty({ type: 'integer' })
  readonly workers?: number;

  @IsOptional()
  @IsIn(ISOLATIONS)
  @ApiProperty({ enum: ISOLATIONS })
  readonly isolation?: Isolation;

  @IsOptional()
  @Checked(parseSize, SIZE)
  readonly disk?: string | number;

  @IsOptional()
  @Checked(checkGrants, { oneOf: [{ type: 'array', items: GRANT }, GRANT] })
  readonly grants?: Permissions | readonly Permissions[];

  @IsOptional()
  @Checked(checkMounts, { type: 'array', items: MOUNT })
  readonly mounts?: readonly HostMount[];
}

/** Null means the server's own setting. */
const DEFAULTS = {
  network: 'public',
  secrets: [],
  env: {},
  timeout: null,
  background: false,
  memory: null,
  workers: null,
  isolation: 'warm',
  disk: null,
  grants: [],
  mounts: [],
} satisfies Record<keyof PolicyDto, unknown>;

/** The stored form: only the fields that differ from the default, or undefined if none does. */
export function withoutDefaults(policy: PolicyDto = {}): PolicyDto | undefined {
  const grants = policy.grants && [policy.grants].flat();
  const given = Object.entries({ ...policy, grants }).filter(
    ([key, value]) =>
      value !== undefined && !isDeepStrictEqual(value, DEFAULTS[key as keyof PolicyDto]),
  );
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** The API's form: every field, written so that it can be sent back unchanged. */
export function withDefaults(policy?: PolicyDto): Record<keyof PolicyDto, unknown> {
  return { ...DEFAULTS, ...withoutDefaults(policy) };
}

/** The form that the sandbox takes. */
export function enforceable({ memory, disk, grants, background, ...rest }: PolicyDto = {}): Policy {
  return {
    ...rest,
    ...(memory !== undefined && { memory: parseSize(memory) }),
    ...(disk !== undefined && { disk: parseSize(disk) }),
    ...(grants !== undefined && { grants: [grants].flat() }),
  };
}

/** Whether it grants any access that the default policy does not. */
export function isPrivileged({ grants, secrets, mounts, network }: PolicyDto = {}): boolean {
  return [grants, secrets, mounts].some((each) => each !== undefined) || Array.isArray(network);
}
