import { join } from 'node:path';
import { parse } from 'smol-toml';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { words } from '../index-settings';
import type { InstallerSettings } from '../installer-settings';
import { runCommand } from '../processes';
import { redact } from '../redact';
import type { Sdist, Uv } from '../uv';

/**
 * Downloads an sdist outside the sandbox, where the index's credentials stay. Neither uv nor pip
 * can do that without running its code.
 */
export async function downloadSdist(
  { python, settings, scratch, signal }: Uv,
  guest: string,
  { name, version, url, sha256 }: Sdist,
  destination: { readonly path: string; readonly maxBytes: number },
): Promise<void> {
  const { ok, stderr } = await runCommand(
    [python, '-I', '-S', '-B', join(guest, 'box_build', 'download.py')],
    {
      cwd: scratch,
      env: settings.uvEnv,
      input: JSON.stringify({ url, sha256, login: loginFor(url, settings), ...destination }),
      signal,
    },
  );
  if (ok) return;
  throw new SandboxUnavailableError(
    `Cannot download the source of ${name} ${version}: ${redact(stderr.trim())}. Check the ` +
      "network, and pip's or uv's index, proxy and CA settings.",
  );
}

/** The `user:password` of the index on the file's host that has the longest path prefix in common with it. */
export function loginFor(file: string, { uvEnv, uvToml }: InstallerSettings): string | undefined {
  const listed = [uvEnv.UV_INDEX, uvEnv.UV_DEFAULT_INDEX, uvEnv.UV_FIND_LINKS?.replaceAll(',', ' ')]
    .flatMap((list) => words(list) ?? [])
    .map((entry) => /^(?:([\w.-]+)=)?(.*)$/.exec(entry) ?? [])
    .map(([, name, url = '']) => ({ name, url }));
  const { index = [] } = parse(uvToml) as { index?: { name?: string; url: string }[] };
  const target = new URL(file);
  const logins = [...listed, ...index, { name: undefined, url: file }].flatMap(({ name, url }) => {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (parsed?.origin !== target.origin) return [];
    const prefix = `UV_INDEX_${name?.toUpperCase().replace(/\W/g, '_')}`;
    const user = uvEnv[`${prefix}_USERNAME`] ?? decodeURIComponent(parsed.username);
    const password = uvEnv[`${prefix}_PASSWORD`] ?? decodeURIComponent(parsed.password);
    const shared = [...`${parsed.pathname}\0`].findIndex((c, at) => c !== target.pathname[at]);
    return user || password ? [{ login: `${user}:${password}`, shared }] : [];
  });
  return logins.sort((a, b) => b.shared - a.shared)[0]?.login;
}
