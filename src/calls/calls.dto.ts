import { IsOptional, IsString, MaxLength } from 'class-validator';
import { z } from 'zod';
import { PageQuery } from '../http/page.dto';

export class CatalogueQuery extends PageQuery {
  /** Keeps the tools that `search_tools` would find. Pages go by name all the same. */
  @IsOptional()
  @MaxLength(1000)
  @IsString()
  readonly q?: string;
}

export const toolSchema = z.looseObject({
  name: z.string(),
  description: z.string().optional(),
  inputSchema: z.record(z.string(), z.unknown()),
});

export const callSchema = z.looseObject({
  content: z.array(z.looseObject({ type: z.string() })),
  structuredContent: z.unknown().optional(),
  isError: z.boolean(),
  call_id: z.string(),
  status: z.string().optional().describe('Only of a call that has not ended'),
  duration_ms: z.number(),
  output: z.string().optional().describe('What the tool printed; only for an admin and its author'),
});

export type CallResponse = z.output<typeof callSchema>;
