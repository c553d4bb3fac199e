import { z } from 'zod';

export const toolView = z.looseObject({
  name: z.string(),
  description: z.string().optional(),
  inputSchema: z.record(z.string(), z.unknown()),
});

export const callView = z.looseObject({
  content: z.array(z.looseObject({ type: z.string() })),
  structuredContent: z.unknown().optional(),
  isError: z.boolean(),
  call_id: z.string(),
  duration_ms: z.number(),
  output: z.string().optional().describe('What the tool printed; only for an admin and its author'),
});

export type CallView = z.output<typeof callView>;
