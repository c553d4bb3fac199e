import { ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsIn, IsInt, IsNotEmpty, IsOptional, IsString, MaxLength, Min } from 'class-validator';
import { z } from 'zod';
import { sourceSchema, sourceStatusSchema } from './sources/source';

const MAX_TEXT = 2000;

export class SourceQuery {
  /** A source's name. Without it, all sources. */
  @IsOptional()
  @MaxLength(MAX_TEXT)
  @IsString()
  readonly source?: string;
}

export class SearchQuery extends SourceQuery {
  @MaxLength(MAX_TEXT)
  @IsNotEmpty()
  @IsString()
  readonly q!: string;

  /** `index` searches titles and descriptions, and `full` the whole text of one source. */
  @IsOptional()
  @IsIn(['index', 'full'])
  readonly scope?: 'index' | 'full';
}

export class ReadQuery {
  @MaxLength(MAX_TEXT)
  @IsNotEmpty()
  @IsString()
  readonly url!: string;

  /** The `next_offset` of the piece before. */
  @IsOptional()
  @Type(() => Number)
  @Min(0)
  @IsInt()
  @ApiPropertyOptional({ type: 'integer' })
  readonly offset: number = 0;
}

export const sourceOverviewSchema = sourceSchema.extend({
  check: sourceStatusSchema.extend({ checked_at: z.string() }).optional(),
  checking: z.boolean(),
});

export const searchResultSchema = z.object({
  total: z.int(),
  notes: z.array(z.string()).describe('Sources that were skipped, or searched in an old copy'),
  hits: z.array(
    z.object({
      title: z.string(),
      url: z.string(),
      excerpt: z.string(),
      place: z.string().describe('The source and its section, or the URL of the page'),
    }),
  ),
});

export const pagePieceSchema = z.object({
  text: z.string(),
  length: z.int().describe('Length of the whole text, in characters'),
  next_offset: z.int().nullable(),
  note: z.string().optional().describe('Present if this is a stale copy'),
});

export type SourceOverview = z.output<typeof sourceOverviewSchema>;
export type SearchResult = z.output<typeof searchResultSchema>;
export type PagePiece = z.output<typeof pagePieceSchema>;
