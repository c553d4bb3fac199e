import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { type Hosts, startHosts } from '../support/ssh-hosts';
import { python } from './tool-fixture';

/** Tools that pass a call on, in each way that Python offers. `X_` stands for the upload's name. */
const RELAYS = python`
import asyncio, os, threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from mcp_box import ToolCallError, box

try:
    box.call("echo")
except ToolCallError as error:
    AT_IMPORT = str(error)

@mcp.tool()
def X_relay(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": box.call(tool, **arguments)}
    except ToolCallError as error:
        return {"error": str(error), "at_import": AT_IMPORT}

def echo(name):
    return box.call("echo", tool="t", name=name)["name"]

@mcp.tool()
def X_threads(names: list[str]) -> list[str]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(echo, names))

@mcp.tool()
async def X_tasks(names: list[str]) -> list[str]:
    first = []
    thread = threading.Thread(target=lambda: first.append(echo(names[0])))
    thread.start()
    rest = await asyncio.gather(*(box.acall("echo", tool="t", name=name) for name in names[1:]))
    await asyncio.to_thread(thread.join)
    print("gathered", names[0])
    return first + [each["name"] for each in rest]

@mcp.tool()
def X_chain(rest: list[str]) -> int:
    return 1 + box.call(rest[0], rest=rest[1:]) if rest else 0

@mcp.tool()
def X_sized(size: int = 0, depth: int = 0) -> int:
    name = "x" * size
    for _ in range(depth):
        name = [name]
    return len(echo(name))
`;

export const LIBRARY = 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("runbook")\n';

export const relays = (name: string, header = '') => header + RELAYS.replaceAll('X_', `${name}_`);

export const ECHO = python`
import os, sys

@mcp.tool
def echo(tool: str, name: str) -> dict:
    return {"tool": tool, "name": name}

@mcp.tool
def untyped():
    return "only text"

@mcp.tool
def fail():
    raise ValueError("no such service")

@mcp.tool
def say(word: str) -> None:
    print(word, os.environ.get("TOKEN"), end="")
`;

export const example = (name: string) =>
  readFileSync(join(__dirname, '../../examples', `${name}.py`), 'utf8');

/** The hosts have no init system. Only root can write the process id. */
const SYSTEMCTL = `#!/bin/sh
case $1 in
  is-active) if ps -p "$(cat /run/$2.pid)" >/dev/null 2>&1; then echo active; else echo inactive; fi ;;
  restart) setsid -w sh -c "sleep 8000 </dev/null >/dev/null 2>&1 & echo \\$! >/run/$2.pid" ;;
esac
`;

/** Hosts with those aliases, whose sudo wants a stored password. */
export async function startFleet(aliases = ['web-1', 'web-2', 'db-1']) {
  const hosts = await startHosts();
  const block = `Host ${aliases.join(' ')}\n  HostName 127.0.0.1\n  User sudoer\n  Port ${hosts.port}\n`;
  writeFileSync(hosts.configFile, block + readFileSync(hosts.configFile, 'utf8'));
  for (const alias of aliases) {
    copyFileSync(join(hosts.sshDir, 'sudoer.secret'), join(hosts.sshDir, `${alias}.secret`));
  }
  await hosts.exec(`
    mount -t tmpfs -o mode=755 tmpfs /usr/local/bin
    cat >/usr/local/bin/systemctl <<'END'\n${SYSTEMCTL}END
    chmod 755 /usr/local/bin/systemctl`);
  return hosts;
}

export function useFleet() {
  const fleet = {} as { hosts: Hosts; box: Box };
  beforeAll(async () => {
    fleet.hosts = await startFleet();
    fleet.box = await startBox({ env: fleet.hosts.env });
  });
  afterAll(async () => {
    await fleet.box.stop();
    await fleet.hosts.stop();
  });
  return fleet;
}
