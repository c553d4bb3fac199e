import { once } from 'node:events';
import { request } from 'node:http';
import { type Box, startBox } from '../support/box';

let box: Box;
beforeAll(async () => (box = await startBox({ env: { MCP_BOX_AUTH: 'required' } })));
afterAll(() => box.stop());

it.each([
  ['POST', '/api/v1/keys'],
  ['POST', '/api/v1/call/any'],
  ['POST', '/add_mcp_tool?mcp_tool_name=any'],
  ['PUT', '/api/v1/tools/any'],
  ['PUT', '/api/v1/secrets/ANY'],
])('refuses %s %s with no key before its body has come', async (method, path) => {
  const headers = { 'Content-Type': 'application/json', 'Content-Length': 1000 };
  const sent = request({ host: '127.0.0.1', port: box.adminPort, method, path, headers });
  sent.write('{');
  const [response] = await once(sent, 'response');
  sent.destroy();

  expect(response.statusCode).toBe(401);
});

it("keeps a policy's variables whatever their names", async () => {
  const env = { constructor: 'a', prototype: 'b', toString: 'c' };
  await box.must('PUT', '/tools/sample', '@mcp.tool()\ndef one() -> int:\n    return 1\n');

  expect((await box.must('PUT', '/tools/sample/policy', { env })).env).toEqual(env);
});
