import { type Box, startBox, tempDirectory, textOf } from './box';
import { type Route, startDocsSite } from './docs-site';

/** A site, a Box that may read it and a client with no key, for all the tests of a file. */
export function useDocs(routes: Record<string, Route>, env: Record<string, string> = {}) {
  const session = {
    site: undefined as unknown as Awaited<ReturnType<typeof startDocsSite>>,
    box: undefined as unknown as Box,
    client: undefined as unknown as Awaited<ReturnType<Box['connect']>>,
    /** The reply's text; an error's is thrown. */
    ask: async (tool: string, args: Record<string, unknown> = {}) => {
      const result = await session.client.callTool({ name: `llms_${tool}`, arguments: args });
      if (result.isError) throw new Error(textOf(result));
      return textOf(result);
    },
    fetch: (path: string, offset = 0) =>
      session.ask('fetch', { url: session.site.url + path, offset }),
  };
  beforeAll(async () => {
    const home = tempDirectory();
    session.site = await startDocsSite(home, routes);
    session.box = await startBox({ home, env: { ...session.site.env, ...env } });
    session.client = await session.box.connect();
  });
  afterAll(async () => {
    await session.box.stop();
    session.site.stop();
  });
  return session;
}

export const redirect =
  (to: string): Route =>
  (_request, response) =>
    response.writeHead(302, { Location: to }).end();
