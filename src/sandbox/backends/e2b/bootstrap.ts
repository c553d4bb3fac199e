import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';

const GUEST = join(__dirname, '..', '..', 'guest');

/** The kernel's name for the `Kernel` of guest/box_relay/kernel.py. */
export const RELAY = 'mcp_box_relay';

/** A Python string that holds JSON. Base64 keeps it from IPython's magics, and from being code. */
export function pythonLiteral(value: unknown): string {
  return `"${Buffer.from(JSON.stringify(value)).toString('base64')}"`;
}

/** The first cell, which brings the guest's files: a self-hosted server has no other way in. */
export async function bootstrapCell(): Promise<string> {
  const entries = await readdir(GUEST, { recursive: true, withFileTypes: true });
  const files = await Promise.all(
    entries
      .filter((entry) => entry.isFile() && !entry.name.endsWith('.pyc'))
      .map((entry) => join(entry.parentPath, entry.name))
      .map(async (path) => [
        relative(GUEST, path).replaceAll('\\', '/'),
        await readFile(path, 'base64'),
      ]),
  );
  return `import base64, json, pathlib, sys, tempfile
if sys.version_info < (3, 10):
    raise RuntimeError("tools need Python 3.10 or later, not " + sys.version.split()[0])
root = tempfile.mkdtemp(prefix="mcp-box-worker-")
for name, content in json.loads(base64.b64decode(${pythonLiteral(files)})):
    path = pathlib.Path(root, "guest", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(base64.b64decode(content))
sys.path.insert(0, root + "/guest")
from box_relay.kernel import Kernel
${RELAY} = Kernel(root)
`;
}
