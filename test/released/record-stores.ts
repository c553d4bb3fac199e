// node --import tsx test/released/record-stores.ts RELEASE/dist/main.js test/fixtures/NAME
// Has a release fill each store, and keeps what it wrote beside what it answered.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { startDocsSite } from '../support/docs-site';
import { postgresProgram, startPostgres } from '../support/postgres';

// The random description is still the same later only if the stored declaration is used.
const GREET = `import uuid
@mcp.tool(title="Greet", description=f"Import {uuid.uuid4()}", annotations={"readOnlyHint": True})
def greet(who: str) -> str:
    print("greeting", who)
    return f"你好, {who}"
`;

const word = (version: number) => `import os
@mcp.tool
def word() -> str:
    return f"${version} {os.environ['WORD'][::-1]} {os.environ['REGION']}"
`;

const NOTES = `from pathlib import Path
@mcp.tool
def notes(add: str = "") -> str:
    file = Path("/data/notes/all.txt")
    file.parent.mkdir(exist_ok=True)
    with file.open("a") as notes:
        notes.write(add)
    return file.read_text()
`;

const RUNBOOK = `from mcp_box import box
@mcp.tool
def runbook() -> str:
    return box.call("greet", who="runbook")
`;

const LIBRARY = `import uuid
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("library")
@mcp.tool(description=f"Import {uuid.uuid4()}")
def double(n: int) -> int:
    return 2 * n
@mcp.resource("shelf://all")
def shelf() -> str:
    return "two books"
@mcp.resource("shelf://books/{title}")
def book(title: str) -> str:
    return title
@mcp.prompt()
def review(title: str) -> str:
    return f"Review {title}."
`;

const simple = (name: string) => `@mcp.tool\ndef ${name}() -> str:\n    return "${name}"\n`;

async function issueKeys(box: Box) {
  const issue = (name: string, terms: object) => box.must('POST', '/keys', { name, ...terms });
  const author = await issue('author', { tools: ['greet'], scopes: ['author'] });
  const keys = {
    author,
    narrow: await issue('narrow ключ', {
      tools: ['w*', 'own', 'n*', '!notes', 'list_hosts'],
      scopes: ['hosts:read', 'metrics'],
      hosts: ['web-*', '!web-9'],
      authors: [author.id],
      expires_at: '2999-01-01T00:00:00Z',
      rate_limit: 600,
    }),
    secondAdmin: await issue('second admin', { scopes: ['admin'] }),
    expired: await issue('expired', { tools: ['*'], expires_in: 1 }),
    revoked: await issue('revoked', { tools: ['*'] }),
  };
  await box.must('DELETE', `/keys/${keys.revoked.id}`);
  const issued = Object.entries(keys).map(([name, { key }]) => [name, key]);
  return { admin: box.adminKey, ...Object.fromEntries(issued) };
}

async function addUploads(box: Box, keys: Record<string, string>) {
  await box.setSecret('WORD', 'an earlier value');
  await box.setSecret('WORD', 'désserts');
  await box.setSecret('UNUSED', 'second\nsecret');

  await box.mustAdd('问候.greet', GREET);
  for (const version of [1, 2, 3]) await box.must('PUT', '/tools/word', word(version));
  await box.setPolicy('word', {
    network: ['*.example.com', 'db.example.com:5432'],
    secrets: ['WORD'],
    env: { REGION: 'eu' },
    timeout: 45,
    memory: '256MiB',
    workers: 2,
    isolation: 'fresh',
    disk: '10MiB',
  });
  await box.must('POST', '/tools/word/rollback');
  await box.mustAdd('off', simple('off'));
  await box.must('POST', '/tools/off/disable');
  await box.mustAdd('notes', NOTES);
  await box.mustAdd('runbook', RUNBOOK);
  await box.setPolicy('runbook', {
    network: 'none',
    grants: [{ tools: ['greet'] }, { tools: ['run'], hosts: ['web-*'], authors: ['key_*'] }],
  });
  await box.mustAdd('library', LIBRARY);
  await box.must('PUT', '/tools/own', simple('own'), { key: keys.author });

  await box.mustAdd('removed', NOTES.replace('def notes', 'def removed'));
  await box.setPolicy('removed', { timeout: 7 });
  await box.must('POST', '/call/removed', { add: 'kept after removal' });
  await box.remove('removed');
}

async function makeCalls(box: Box, keys: Record<string, string>) {
  await box.must('POST', '/call/notes', { add: 'milk, 牛奶' });
  await box.must('POST', '/call/runbook', {});
  await box.must('POST', '/call/word', {}, { key: keys.narrow });
  await box.must('POST', '/call/greet', { who: 7 });
  await box.api('POST', '/call/absent', {});
}

async function readAnswers(box: Box, keys: Record<string, string>) {
  const get = (path: string, key?: string) => box.must('GET', path, undefined, { key });
  // An import adds an entry of its own to the audit trail.
  const until = new Date().toISOString();
  const { items: calls } = await get('/calls?tool=runbook');
  const paths = [
    ...['/tools', '/keys', '/secrets'],
    ...[`/audit?until=${until}`, '/audit?target=word', '/audit?action=key.create'],
    ...[
      '/calls',
      '/calls?outcome=error',
      '/calls?upload=word',
      `/calls?parent_id=${calls[0].call_id}`,
    ],
  ];
  for (const { name, status, tools } of (await get('/tools')).items) {
    const upload = `/tools/${encodeURIComponent(name)}`;
    paths.push(upload, `${upload}/policy`, `${upload}/versions`);
    for (const { version } of (await get(`${upload}/versions`)).items)
      paths.push(`${upload}/versions/${version}`);
    if (status === 'served') paths.push(...tools.map((tool) => `/catalogue/${tool.name ?? tool}`));
  }
  const answers = {};
  for (const path of paths) answers[path] = await get(path);
  const callers = {};
  for (const name of ['admin', 'secondAdmin', 'author', 'narrow'])
    callers[name] = (await get('/about', keys[name])).caller;
  return { answers, callers };
}

async function record(executable: string, directory: string, DATABASE_URL?: string) {
  const home = tempDirectory();
  const site = await startDocsSite(home, {
    '/llms.txt': '# Docs\n\n- [Start](/start.md): how to begin\n',
    '/llms-full.txt': '# Start\n\nBegin here.\n',
  });
  const { MCP_BOX_CACHE_DIR, no_proxy, ...trust } = site.env;
  const env = { ...trust, MCP_BOX_TOOLSETS: 'tools,llms', DATABASE_URL };
  const box = await startBox({ executable, home, env });
  try {
    const keys = await issueKeys(box);
    await addUploads(box, keys);
    await makeCalls(box, keys);
    const source = { domain: site.name, covers: 'Примеры and examples' };
    const added = await box.must('POST', '/call/llms_add_source', source);
    if (added.isError) throw new Error(textOf(added));
    const { state, detail, ...docsSource } = added.structuredContent;
    await sleep(1000);
    const recorded = { keys, docsSource, ...(await readAnswers(box, keys)) };
    await box.kill('SIGTERM');

    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, 'recorded.json'), `${JSON.stringify(recorded, null, 2)}\n`);
    for (const part of ['config', 'data'])
      cpSync(join(home, part), join(directory, 'home', part), { recursive: true });
    if (DATABASE_URL) writeFileSync(join(directory, 'database.sql'), dump(DATABASE_URL));
    else
      execFileSync(executable, ['export', join(directory, 'backup.jsonl')], {
        cwd: home,
        env: box.env,
      });
  } finally {
    await box.stop();
    site.stop();
  }
}

/** Plain SQL, without the commands that only psql knows. */
function dump(url: string) {
  const args = ['--inserts', '--no-owner', '--no-privileges', url];
  const text = execFileSync(postgresProgram('pg_dump'), args, { encoding: 'utf8' });
  return text.replace(/^(--.*|\\(un)?restrict .*)\n+/gm, '');
}

async function main(executable: string, directory: string) {
  await record(executable, join(directory, 'file'));
  const postgres = await startPostgres();
  try {
    await record(executable, join(directory, 'postgres'), await postgres.createDatabase());
  } finally {
    await postgres.stop();
  }
}

void main(resolve(process.argv[2]), resolve(process.argv[3]));
