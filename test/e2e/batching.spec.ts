import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { MCP_HEADERS, openStream } from '../support/http';

const TOOL = `
import os, time

@mcp.tool
def step(n: int, trouble: str):
    print(f"ran<{n}>")
    if trouble == "sleep":
        time.sleep(600)
    if trouble == "crash":
        os._exit(3)
    if trouble == "large":
        return "x" * 500_000
    if trouble == "deep":
        return {"a": [[[[[[[[[[1]]]]]]]]]]}
    return n
`;

let box: Box;
let next = 0;
beforeAll(async () => {
  const limits = { MCP_BOX_MAX_RESULT: '100KiB', MCP_BOX_MAX_DEPTH: '8' };
  box = await startBox({ env: { ...limits, MCP_BOX_MAX_WORKERS_PER_UPLOAD: '2' } });
  await box.mustAdd('step', TOOL);
});
afterAll(() => box.stop());

/** Sixty calls in one request, so that they all wait at once. The fifth has the trouble. */
async function burst(trouble = '') {
  const ids = Array.from({ length: 60 }, () => next++);
  const calls = ids.map((n, index) => {
    const params = { name: 'step', arguments: { n, trouble: index === 4 ? trouble : '' } };
    return { jsonrpc: '2.0', id: n, method: 'tools/call', params };
  });
  const request = { method: 'POST', headers: MCP_HEADERS, body: JSON.stringify(calls) };
  const stream = await openStream(box.mcpPort, '/mcp', request);
  const answer = (n: number) => {
    const messages = stream.text.match(/(?<=^data: ).*(?=\n)/gm)!.map((line) => JSON.parse(line));
    return textOf(messages.find(({ id }) => id === n).result);
  };

  const healthy = ids.filter((_, index) => index !== 4);
  await eventually(() => expect(healthy.map(answer)).toEqual(healthy.map(String)));
  const runs = (n: number) => box.output().split(`ran<${n}>`).length - 1;
  await eventually(() => expect(ids.filter((n) => runs(n) !== 1)).toEqual([]));
  return { troubled: () => answer(ids[4]!), cancel: stream.close };
}

// Once a tool has proved quick, a worker is sent several waiting calls at once.
beforeEach(async () => {
  for (let round = 0; round < 3; round++) await burst();
});

it.each([
  ['crash', 'exited with status 3'],
  ['large', 'MCP_BOX_MAX_RESULT'],
  ['deep', 'MCP_BOX_MAX_DEPTH'],
])('fails only the call with the trouble "%s", and runs each once', async (trouble, message) => {
  const { troubled } = await burst(trouble);
  await eventually(() => expect(troubled()).toContain(message));
});

it('serves the calls behind a sleeping one while it sleeps, and frees its worker on cancel', async () => {
  // With two workers at most, the later rounds would hang if a cancelled sleeper kept its own.
  for (let round = 0; round < 3; round++) (await burst('sleep')).cancel();
});
