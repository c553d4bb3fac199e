import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';

type Arguments = Record<string, unknown>;

/** Python source, with its backslashes kept. Its line 1 is the line after the backtick. */
export const python = (source: TemplateStringsArray) => source.raw.join('').replace(/^\n/, '');

/** One server for a spec file, holding `uploads`, and a client that checks output schemas. */
export function useTools(uploads: Record<string, string>, env = () => ({})) {
  let box: Box;
  let client: Client;

  beforeAll(async () => {
    box = await startBox({ env: env() });
    for (const [name, code] of Object.entries(uploads)) await box.mustAdd(name, code);
    client = await box.connect('http-session');
    await client.listTools();
  });
  afterAll(() => box?.stop());

  const call = (name: string, args: Arguments = {}) => client.callTool({ name, arguments: args });

  async function text(name: string, args?: Arguments) {
    const result = await call(name, args);
    if (result.isError) throw new Error(`${name} failed: ${textOf(result)}`);
    return textOf(result);
  }

  return {
    box: () => box,
    client: () => client,
    call,
    text,
    json: async (name: string, args?: Arguments) => JSON.parse(await text(name, args)) as unknown,

    async failure(name: string, args?: Arguments) {
      const result = await call(name, args);
      if (!result.isError) throw new Error(`${name} succeeded: ${textOf(result)}`);
      return textOf(result);
    },

    async listed(name: string) {
      const tool = (await client.listTools()).tools.find((tool) => tool.name === name);
      if (!tool) throw new Error(`${name} is not listed`);
      return tool;
    },
  };
}
