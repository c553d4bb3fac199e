import { chooseRuntimeDirectory, SOCKET_NAME_BYTES } from './runtime-directory';

it.each([
  ['/run/user/501', '/tmp', '/run/user/501/mcp-box'],
  [undefined, '/var/tmp', '/var/tmp/mcp-box-501'],
  ['relative', '/var/tmp', '/var/tmp/mcp-box-501'],
  ['/run/100% mine', '/var/tmp', '/var/tmp/mcp-box-501'],
  [undefined, `/${'x'.repeat(90)}`, '/tmp/mcp-box-501'],
])('with XDG_RUNTIME_DIR %s and TMPDIR %s is %s', (xdg, tmp, expected) => {
  expect(chooseRuntimeDirectory(xdg, tmp, 501)).toBe(expected);
});

it("leaves room for a socket and ssh's suffix, whatever TMPDIR is", () => {
  for (let length = 1; length < 120; length++) {
    const directory = chooseRuntimeDirectory(undefined, `/${'x'.repeat(length)}`, 501);
    const socket = `${directory}/${'s'.repeat(SOCKET_NAME_BYTES)}.0123456789abcdef`;
    expect(Buffer.byteLength(socket)).toBeLessThanOrEqual(103);
  }
});
