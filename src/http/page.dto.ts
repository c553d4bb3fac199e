import { ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsInt, IsOptional, IsString, Max, Min } from 'class-validator';
import { z } from 'zod';
import { MAX_PAGE, type Page } from '../common/rest-client';

export type { Page };

const DEFAULT_LIMIT = 100;

export class PageQuery {
  @IsOptional()
  @Type(() => Number)
  @Max(MAX_PAGE)
  @Min(1)
  @IsInt()
  @ApiPropertyOptional({ type: 'integer' })
  readonly limit: number = DEFAULT_LIMIT;

  /** The `next_cursor` of the page before. */
  @IsOptional()
  @IsString()
  readonly cursor?: string;
}

export function pageSchema(item: z.ZodType): z.ZodType {
  return z.object({
    items: z.array(item),
    total: z.int().optional(),
    next_cursor: z.string().nullable(),
  });
}

/** Pages are sorted by key and the cursor is a key, so changes between pages skip or repeat nothing. */
export function pageOf<Item>(
  all: readonly Item[],
  keyOf: (item: Item) => string,
  { limit, cursor }: PageQuery,
): Page<Item> {
  const rest = all
    .filter((item) => cursor === undefined || keyOf(item) > cursor)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const items = rest.slice(0, limit);
  const last = items.at(-1);
  const next_cursor = last && rest.length > limit ? keyOf(last) : null;
  return { items, total: all.length, next_cursor };
}
