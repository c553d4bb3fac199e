import { spawn } from 'node:child_process';
import { createDecipheriv, hkdfSync } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Box, MAIN } from './box';
import { sql } from './postgres';

/** Runs a command that works on the store, with a server's settings and in its home. */
export async function runBeside(
  { home, env }: Pick<Box, 'home' | 'env'>,
  args: string[],
  more: object = {},
) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    cwd: home,
    env: { ...env, ...more },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { stdout, stderr, status, signal };
}

export function keyIn(home: string, name = 'encryption.key') {
  const file = join(home, 'config', name);
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

/** Adds the tool `reveal`, which gives its secrets in a form that is not masked. */
export async function addRevealer(box: Box, names: string[]) {
  const code = `import os\n@mcp.tool\ndef reveal() -> str:\n    return " ".join(os.environ[name][::-1] for name in ${JSON.stringify(names)})\n`;
  await box.mustAdd('reveal', code);
  await box.setPolicy('reveal', { secrets: names });
}

export async function revealed(box: Box): Promise<string[]> {
  const { content } = await box.must('POST', '/call/reveal', {});
  return content[0].text.split(' ').map((word: string) => [...word].reverse().join(''));
}

/** The name and the text of each stored secret, with the drafts that killed writers have left. */
async function storedSecrets({ home, env }: Pick<Box, 'home' | 'env'>): Promise<string[][]> {
  if (env.DATABASE_URL) {
    const query = "SELECT id, value FROM mcp_box_records WHERE kind = 'secrets'";
    return (await sql(env.DATABASE_URL, query)).map(({ id, value }: any) => [id, value]);
  }
  const directory = join(home, 'data', 'secrets');
  return readdirSync(directory).map((file) => [
    file.split('.')[0]!,
    readFileSync(join(directory, file), 'utf8'),
  ]);
}

/** What these keys open of a store, by name. It decrypts by itself, as someone with a copy would. */
export async function openedBy(box: Pick<Box, 'home' | 'env'>, ...keys: (string | undefined)[]) {
  const opened: Record<string, string> = {};
  for (const [name = '', record = ''] of await storedSecrets(box)) {
    for (const [sealed] of record.matchAll(/[\w+/]{38,}=*/g)) {
      for (const key of keys) {
        const value = key && decrypt(key, name, Buffer.from(sealed, 'base64'));
        if (value) opened[name] ??= value;
      }
    }
  }
  return opened;
}

function decrypt(key: string, name: string, bytes: Buffer) {
  const derived = Buffer.from(hkdfSync('sha256', key, '', 'mcp-box secrets', 32));
  const decipher = createDecipheriv('aes-256-gcm', derived, bytes.subarray(0, 12));
  decipher.setAAD(Buffer.from(name)).setAuthTag(bytes.subarray(12, 28));
  try {
    return String(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]));
  } catch {
    return undefined;
  }
}
