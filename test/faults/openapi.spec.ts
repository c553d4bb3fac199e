import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { type Box, startBox } from '../support/box';
import { type Postgres, startPostgres } from '../support/postgres';
import { figure, sized } from './soak';

const BIN = resolve(__dirname, '..', '..', '.venv-test', 'bin');
const CODE = '@mcp.tool()\ndef echo(text: str = "") -> str:\n    return text\n';
const CHECKS = ['not_a_server_error', 'content_type_conformance', 'response_schema_conformance'];
// schemathesis carries the OpenAPI Initiative's own schema of a 3.1 document.
const VALIDATE = `
import json, sys, jsonschema_rs
from schemathesis.specs.openapi.definitions import OPENAPI_31_VALIDATOR

def check(document):
    OPENAPI_31_VALIDATOR.validate(document)
    check_schemas(document)

def check_schemas(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key == "schema":
            jsonschema_rs.meta.validate(value)
        elif isinstance(value, (dict, list)):
            check_schemas(value)

check(json.load(open(sys.argv[1])))
print("valid")`;

/** Half of the names in paths exist, so that requests get past the 404. */
const CONFIG = `
[dictionaries.uploads]
values = ["sample"]
[dictionaries.tools]
values = ["echo"]
[parameters]
"path.name" = { dictionary = "uploads", probability = 0.5 }
"path.tool" = { dictionary = "tools", probability = 0.5 }
`;

describe.each(sized(['file'], ['file', 'PostgreSQL']))('on the %s store', (store) => {
  let box: Box;
  let postgres: Postgres | undefined;
  const run = (program: string, args: string[]) =>
    promisify(execFile)(join(BIN, program), args, {
      cwd: box.home,
      env: { NO_COLOR: '1' },
      timeout: sized(110_000, 1_800_000),
    }).catch((error) => Promise.reject(new Error(error.stdout + error.stderr)));

  beforeAll(async () => {
    if (store === 'PostgreSQL') postgres = await startPostgres();
    // Uploads alone: no request can reach a host or a site.
    box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools', DATABASE_URL: postgres?.url } });
  });
  afterAll(async () => {
    await box.stop();
    await postgres?.stop();
  });

  it('is described by a valid OpenAPI 3.1 document', async () => {
    writeFileSync(join(box.home, 'openapi.json'), await (await box.admin('/openapi.json')).text());
    expect((await run('python', ['-c', VALIDATE, 'openapi.json'])).stdout).toBe('valid\n');
  });

  // Removals come last, so that the others find the upload.
  it.each(['exclude', 'include'])('answers as described, with DELETE %sd', async (deletes) => {
    await box.must('PUT', '/tools/sample', CODE);
    writeFileSync(join(box.home, 'schemathesis.toml'), CONFIG);
    const { stdout } = await run('schemathesis', [
      ...['run', `http://127.0.0.1:${box.adminPort}/openapi.json`],
      ...['--header', `Authorization: Bearer ${box.adminKey}`],
      ...['--checks', CHECKS.join(), '--request-timeout', '30', '--max-redirects', '0'],
      ...[`--${deletes}-method`, 'DELETE', '--exclude-path-regex', '/tail$'],
      ...['--phases', sized('fuzzing', 'coverage,fuzzing'), '--max-examples', sized('5', '50')],
      ...['--seed', '9', '--generation-database', 'none', '--suppress-health-check', 'all'],
    ]);
    const [, requests] = /(\d+) generated/.exec(stdout)!;
    expect(Number(requests)).toBeGreaterThan(10);
    figure(`schemathesis, ${store} store, DELETE ${deletes}d: ${requests} requests`);
  });
});
