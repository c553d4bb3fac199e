import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox } from '../support/box';
import { call } from '../support/call';
import { ECHO, LIBRARY, relays } from './runbook-fixture';

const grants = [{ tools: ['echo', 'untyped', 'fail', '*_chain'] }];
const names = (prefix: string, length = 6) => Array.from({ length }, (_, n) => `${prefix}${n}`);

let box: Box, client: Client;
const value = async (tool: string, args: object) => (await call(client, tool, args)).result;
const relay = async (upload: string, tool: unknown, args = {}) => {
  const answer = await call(client, `${upload}_relay`, { tool, arguments: args });
  return answer.result ?? answer;
};

describe('with room for one worker', () => {
  beforeAll(async () => {
    box = await startBox({ env: { MCP_BOX_MAX_WORKERS: '1', MCP_BOX_MAX_ARGUMENTS: '1MiB' } });
    await box.mustAdd('echo', ECHO);
    await box.mustAdd('plain', relays('plain'));
    await box.setPolicy('plain', { grants });
    await box.mustAdd('fresh', relays('fresh'));
    await box.setPolicy('fresh', { grants, isolation: 'fresh' });
    await box.mustAdd('library', relays('library', LIBRARY));
    await box.setPolicy('library', { grants, workers: 1 });
    client = await box.connect('http-session', { key: box.adminKey });
  });
  afterAll(() => box.stop());

  describe.each(['plain', 'fresh', 'library'])('a %s runbook', (upload) => {
    it('gets the structured result, or else the text', async () => {
      const args = { tool: 'a', name: '查\n' };
      expect(await relay(upload, 'echo', args)).toEqual({ value: args });
      expect(await relay(upload, 'untyped')).toEqual({ value: 'only text' });
    });

    it('gets an exception for a failure, a tool beyond its grants, and a call at import', async () => {
      expect((await relay(upload, 'fail')).error).toContain('ValueError: no such service');
      expect(await relay(upload, 'say', { word: 'a' })).toEqual({
        error: `There is no tool "say" among those that the policy of "${upload}" grants.`,
        at_import: expect.stringContaining('only as part of a running call'),
      });
    });

    it.each(['threads', 'tasks'])('calls from %s, in several calls at once', async (way) => {
      const lists = names('call', 4).map((prefix) => names(prefix));
      const answers = lists.map((list) => value(`${upload}_${way}`, { names: list }));
      expect(await Promise.all(answers)).toEqual(lists);
    });

    it('has each call logged with its own output and its own inner calls', async () => {
      const { items } = await box.must('GET', `/calls?tool=${upload}_tasks`);
      expect(items).toHaveLength(4);
      for (const { call_id, output, arguments: args } of items) {
        expect(output).toBe(`gathered ${args.names[0]}\n`);
        const inner = (await box.must('GET', `/calls?parent_id=${call_id}`)).items;
        expect(inner.map((each: any) => each.arguments.name).sort()).toEqual(args.names);
      }
    });

    it('is held to the limits on arguments', async () => {
      const sized = (args: object) => value(`${upload}_sized`, args);
      await expect(sized({ size: 9_000_000 })).rejects.toThrow('MCP_BOX_MAX_ARGUMENTS');
      await expect(sized({ depth: 120 })).rejects.toThrow('The arguments are nested too deep');
      expect(await sized({ size: 1_000_000 })).toBe(1_000_000);
    });
  });

  it('finishes chains that come back to their own upload, many at once', async () => {
    const chains = [
      ['library', 'plain', 'library'],
      ['plain', 'plain', 'plain', 'plain'],
      ['fresh', 'plain'],
    ].flatMap((chain) => [chain, chain, chain].map((each) => each.map((name) => `${name}_chain`)));
    const depths = chains.map(([first, ...rest]) => value(first!, { rest }));
    expect(await Promise.all(depths)).toEqual(chains.map((chain) => chain.length - 1));
  });

  it('bounds the depth', async () => {
    const rest = Array(5).fill('plain_chain');
    await expect(value('plain_chain', { rest })).rejects.toThrow('MCP_BOX_MAX_CALL_DEPTH');
  });

  it('says so where the policy grants nothing', async () => {
    await box.setPolicy('plain', {});
    expect((await relay('plain', 'untyped')).error).toContain('its policy has no "grants"');
  });

  it('gives each of many quick calls its own output, with secrets masked', async () => {
    await box.setSecret('TOKEN', 'stored-secret');
    await box.setPolicy('echo', { secrets: ['TOKEN'] });
    await Promise.all(names('word', 150).map((word) => call(client, 'say', { word })));
    const { items } = await box.must('GET', '/calls?tool=say&outcome=ok&limit=150');
    expect(items).toHaveLength(150);
    expect(items.map((each: any) => each.output)).toEqual(
      items.map((each: any) => `${each.arguments.word} ***\n`),
    );
  });

  it('shows a key no prompt or resource beyond its patterns', async () => {
    const declare = (name: string) =>
      `@mcp.prompt()\ndef ${name}() -> str: return "a"\n` +
      `@mcp.resource("note://${name}")\ndef ${name}_note() -> str: return "b"\n`;
    await box.mustAdd('notes', LIBRARY + declare('open') + declare('closed'));
    const { key } = await box.must('POST', '/keys', {
      name: 'reader',
      tools: ['open', 'note://open'],
    });
    const reader = await box.connect('http-session', { key });
    expect((await reader.listPrompts()).prompts).toMatchObject([{ name: 'open' }]);
    expect((await reader.listResources()).resources).toMatchObject([{ uri: 'note://open' }]);
    await expect(reader.getPrompt({ name: 'closed' })).rejects.toThrow(/unknown|not found/i);
    await expect(reader.readResource({ uri: 'note://closed' })).rejects.toThrow(
      /unknown|not found/i,
    );
  });
});
