import { z } from 'zod';

export const aboutSchema = z.object({
  version: z.string(),
  mcp_url: z.string(),
  sse_url: z.string(),
  needs_key: z.boolean().describe('Whether even a client on this machine needs a key'),
  oauth: z.boolean().describe('Whether a client can sign in with OAuth in place of a key'),
  toolsets: z.array(z.string()),
  caller: z.object({
    id: z.string(),
    name: z.string().optional(),
    scopes: z.array(z.string()),
    roles: z.array(z.string()),
  }),
  server: z
    .object({
      store: z.string(),
      home: z.string(),
      command: z
        .array(z.string())
        .describe("The command that runs mcp-box on the server's machine"),
      env: z
        .record(z.string(), z.string())
        .describe('The variables that give `mcp-box stdio` the same settings'),
      secrets: z.array(z.string()).describe('The names of the secret variables that it needs too'),
      sandbox: z.object({
        name: z.string(),
        problem: z.string().optional(),
        warnings: z.array(z.string()),
      }),
    })
    .optional()
    .describe('Only for an admin'),
});

export type About = z.output<typeof aboutSchema>;
