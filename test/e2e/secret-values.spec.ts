import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';

const LEAK = `
import os
@mcp.tool
def leak() -> str:
    words = [os.environ["TOKEN"].strip(), *os.environ["LOGIN"].split()]
    for word in words:
        print("got", word)
    return " ".join(words)
`;

let box: Box;

beforeAll(async () => {
  box = await startBox();
});
afterAll(() => box.stop());

it('masks a secret that is stripped or split into lines, in the result and both logs', async () => {
  await box.setSecret('TOKEN', 'k9Wp2xZ\n');
  await box.setSecret('LOGIN', 'svc-7\r\nhunter2\r\n');
  await box.mustAdd('leak', LEAK);
  await box.setPolicy('leak', { secrets: ['TOKEN', 'LOGIN'] });
  expect((await box.must('POST', '/call/leak', {})).content).toMatchObject([
    { text: '*** *** ***' },
  ]);
  await eventually(async () => {
    const calls = JSON.stringify(await box.must('GET', '/calls'));
    for (const log of [calls, readFileSync(join(box.home, 'logs', 'mcpbox.log'), 'utf8')])
      expect(log.match(/got \*\*\*/g)).toHaveLength(3);
  });
});

it.each([[{ value: ' \n' }], ['\t\n'], ['\n']])('refuses the blank secret %j', async (body) => {
  expect(await box.api('PUT', '/secrets/BLANK', body)).toMatchObject({
    status: 422,
    body: { error: expect.stringContaining('must not be blank') },
  });
});
