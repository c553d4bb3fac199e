import { readAnswers } from './jump-probe.service';
import { tcpResult } from './prober.service';

it.each([
  ['ENOTFOUND', 'unavailable', 'DNS does not know'],
  ['EAI_AGAIN', 'unavailable', 'DNS gave no answer'],
  ['EHOSTUNREACH', 'unavailable', 'no route to web:22'],
  ['EMFILE', 'unknown', 'ulimit'],
])('a connection that fails with %s is %s', (code, status, detail) => {
  expect(tcpResult(code, 'web:22', 1)).toMatchObject({
    status,
    detail: expect.stringContaining(detail),
  });
});

it.each([
  ['Welcome!probe 1 open\nprobe 0 closed\nprobe end\n', ['closed', 'open', 'silent']],
  ['probe 1 open\nprobe 7 open\n', [undefined, 'open', undefined]],
  ['This account is not available.\n', [undefined, undefined, undefined]],
])("reads the jump's output %j", (output, answers) => {
  expect(readAnswers(output, 3)).toEqual(answers);
});
