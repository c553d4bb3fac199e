import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { startBox, textOf } from '../support/box';

export async function startPython(env = {}, requirements = []) {
  const box = await startBox({ env });
  return addPython(box, requirements).catch(async (error) => {
    await box.stop();
    throw error;
  });
}

/** Adds a tool that runs Python statements and returns the variable `result`. */
export async function addPython(box, requirements) {
  await box.mustAdd(
    'python',
    `"""
<requirements>
${requirements.join('\n')}
</requirements>
"""
import json, os, subprocess, sys, textwrap, threading, time

@mcp.tool
def python(code: str) -> str:
    scope = dict(globals())
    exec(textwrap.dedent(code), scope)
    return json.dumps(scope.get("result"))
`,
  );
  const client = await box.connect('http-session', { key: box.adminKey });
  const call = (code) => client.callTool({ name: 'python', arguments: { code } });
  return {
    box,
    async run(code) {
      const result = await call(code);
      if (result.isError) throw new Error(textOf(result));
      return JSON.parse(textOf(result));
    },
  };
}

/** Python that starts a process in a session of its own, and a way to look for it on the host. */
export function markedDaemon() {
  const marker = randomUUID();
  const command = `[sys.executable, "-c", "import time; time.sleep(100)", "${marker}"]`;
  return {
    start: `subprocess.Popen(${command}, start_new_session=True)`,
    running: () => processesNaming(marker),
  };
}

export function processesNaming(text) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(text);
    } catch {
      return false;
    }
  });
}
