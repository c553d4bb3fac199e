import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf } from '../support/box';
import { type E2bStandIn, startE2b } from '../support/e2b';

let e2b: E2bStandIn, box: Box;

beforeAll(async () => {
  e2b = await startE2b();
  box = await startBox({ env: e2b.env('cloud') });
});
afterAll(async () => {
  await box.stop();
  await e2b.stop();
});

it("gives E2B a policy's network rules before the upload is imported", async () => {
  const imported = join(box.home, 'imported');
  const updates: unknown[] = [];
  e2b.onNetworkUpdate = (rules) => (
    updates.push({ ...rules, wasImported: existsSync(imported) }),
    204
  );
  const code = `open("${imported}", "w")\n@mcp.tool()\ndef closed() -> str:\n    return "ran"\n`;
  await box.must('PUT', '/tools/closed?policy={"network":"none"}', code);
  rmSync(imported);
  await box.setPolicy('closed', { network: ['*.example.com'] });
  expect(textOf(await box.must('POST', '/call/closed', {}))).toBe('ran');
  expect(updates).toEqual([
    { allowOut: [], denyOut: ['0.0.0.0/0'], wasImported: false },
    { allowOut: ['*.example.com'], denyOut: ['0.0.0.0/0'], wasImported: false },
  ]);
});
