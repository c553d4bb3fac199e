/** Runs a shell script beside a server, where `mcp-box` finds it. Throws if the script fails. */
export type Shell = (script: string, input?: string) => string;

/** It uses each thing that a sandbox asks of the kernel: processes, threads, files and a network. */
export const SYSTEM_TOOL = `import multiprocessing, os, socket, sqlite3, subprocess, threading

@mcp.tool()
def system() -> str:
    with multiprocessing.Pool(2) as pool:
        total = sum(pool.map(abs, [-1, -2]))
    thread = threading.Thread(target=lambda: sqlite3.connect("/data/a.db").execute("vacuum"))
    thread.start()
    thread.join()
    with socket.create_connection(("127.0.0.1", 9000), timeout=10) as peer:
        greeting = peer.recv(5).decode()
    host = subprocess.check_output(["uname", "-n"], text=True).strip()
    return f"{os.getuid()} {host} {total} {os.listdir('/data')} {greeting}"
`;
export const SYSTEM_ANSWER = "65534 sandbox 3 ['a.db'] hello";

/** A policy that names a port is refused unless the sandbox has plain TCP. */
export const ADD_SYSTEM_TOOL = 'mcp-box add - --name system --policy network=127.0.0.1:9000';
export const START_GREETER = `node -e 'net.createServer((peer) => peer.end("hello")).listen(9000, "127.0.0.1")' </dev/null >/dev/null 2>&1 &`;

const PYTHON_PROJECT = {
  'requirements.txt': 'numpy',
  'server.py':
    'import numpy\nfrom mcp_box import mcp\n\n@mcp.tool\ndef mean() -> str:\n    return str(numpy.mean([1, 2]))\n',
};

const NODE_PROJECT = {
  'package.json': JSON.stringify({
    type: 'module',
    dependencies: { '@modelcontextprotocol/sdk': '^1' },
  }),
  'server.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const server = new McpServer({ name: 'typed', version: '1' });
const text: string = \`uid \${process.getuid()}\`;
server.registerTool('typed', {}, () => ({ content: [{ type: 'text', text }] }));
await server.connect(new StdioServerTransport());
`,
};

/** The tests that every way of deploying must pass. */
export function itRunsEveryKindOfUpload(sh: Shell) {
  function addProject(name: string, files: Record<string, string>) {
    for (const [file, text] of Object.entries(files)) {
      sh(`mkdir -p /tmp/${name} && cat >/tmp/${name}/${file}`, text);
    }
    sh(`mcp-box add /tmp/${name}`);
  }

  it('runs a file that uses processes, threads, /data and TCP', () => {
    sh(START_GREETER);
    sh(ADD_SYSTEM_TOOL, SYSTEM_TOOL);
    expect(sh('mcp-box call system')).toContain(SYSTEM_ANSWER);
    sh('mcp-box policy system isolation=fresh');
    expect(sh('mcp-box call system')).toContain(SYSTEM_ANSWER);
  });

  it('runs a Python project with a requirement', () => {
    addProject('statistics', PYTHON_PROJECT);
    expect(sh('mcp-box call mean')).toContain('1.5');
  });

  it('runs a TypeScript project', () => {
    addProject('typed', NODE_PROJECT);
    expect(sh('mcp-box call typed')).toBe('uid 65534');
  });

  it('runs a server from PyPI', () => {
    sh('mcp-box add pypi:mcp-server-time -- --local-timezone UTC');
    expect(sh('mcp-box call get_current_time timezone=Asia/Tokyo')).toContain('+09:00');
  });

  it('runs a server from npm', () => {
    sh('mcp-box add npm:@modelcontextprotocol/server-memory');
    const entities = [{ name: 'stored', entityType: 'note', observations: [] }];
    sh('mcp-box call create_entities --input -', JSON.stringify({ entities }));
    expect(sh('mcp-box call read_graph')).toContain('stored');
  });
}

const SLOW_TOOL = `import pathlib, time

@mcp.tool()
def slow() -> str:
    pathlib.Path("/data/started").touch()
    time.sleep(5)
    return "finished"
`;

/** Returns once the call is running. Its answer, "finished", goes to the file. */
export function startSlowCall(sh: Shell, file: string) {
  sh('mcp-box add - --name slow', SLOW_TOOL);
  sh(`mcp-box call slow </dev/null >${file} 2>&1 &`);
  sh(`timeout 60 sh -c 'until ls "$MCP_BOX_HOME"/data/disks/*/started; do sleep 0.1; done'`);
}
