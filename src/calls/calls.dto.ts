import { ApiSchema } from '@nestjs/swagger';
import { IsObject, IsOptional, IsString, MaxLength } from 'class-validator';
import { z } from 'zod';
import { PageQuery } from '../http/page.dto';

export class CatalogueQuery extends PageQuery {
  /** Filters to the tools that `search_tools` would find. Results are still paged by name. */
  @IsOptional()
  @MaxLength(1000)
  @IsString()
  readonly q?: string;
}

@ApiSchema({ additionalProperties: false })
export class AnswersDto {
  /** Under each key of `inputRequests`, MCP's result, such as `{"action": "accept", "content": {"value": 1}}`. */
  @IsObject()
  readonly inputResponses!: Record<string, unknown>;
}

export const toolSchema = z.looseObject({
  name: z.string(),
  description: z.string().optional(),
  inputSchema: z.record(z.string(), z.unknown()),
});

const inputRequests = z.record(
  z.string(),
  z.object({ method: z.string(), params: z.looseObject({}).optional() }),
);

export const questionsSchema = z.object({ inputRequests });
export type QuestionsResponse = z.output<typeof questionsSchema>;

export const waitingSchema = z.object({ waiting: z.boolean() });
export type WaitingResponse = z.output<typeof waitingSchema>;

export const callSchema = z.looseObject({
  content: z.array(z.looseObject({ type: z.string() })),
  structuredContent: z.unknown().optional(),
  isError: z.boolean(),
  call_id: z.string(),
  status: z.string().optional().describe('Present only while the call has not ended'),
  duration_ms: z.number(),
  output: z.string().optional().describe('What the tool printed; only for an admin and its author'),
  logs: z
    .array(z.object({ level: z.string(), logger: z.string().optional(), data: z.unknown() }))
    .optional()
    .describe('What the tool logged for its caller during this request'),
  inputRequests: inputRequests
    .optional()
    .describe("The tool's questions, where the status is input_required"),
  requestState: z
    .string()
    .optional()
    .describe('Identifies those questions. It can be used for one answer'),
});

export type CallResponse = z.output<typeof callSchema>;
