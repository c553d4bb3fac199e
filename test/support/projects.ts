import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packProject } from '../../src/cli/sources/project-archive';
import type { Box } from './box';

export type Files = Record<string, string | Buffer>;

export function writeFiles(directory: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

export interface Member {
  name: string;
  text?: string;
  /** Makes it that many zero bytes. */
  zeros?: number;
  link?: string;
  /** Only a tar has these. */
  hardLink?: string;
}

const WRITE_ARCHIVE = `
import io, json, sys, tarfile, zipfile
kind, members = json.load(sys.stdin)
out = io.BytesIO()
content = lambda each: bytes(each.get("zeros", 0)) + each.get("text", "").encode()
if kind == "zip":
    with zipfile.ZipFile(out, "w") as archive:
        for each in members:
            info = zipfile.ZipInfo(each["name"])
            info.external_attr = (0o120777 if "link" in each else 0o100644) << 16
            archive.writestr(info, each.get("link") or content(each), zipfile.ZIP_DEFLATED)
else:
    with tarfile.open(fileobj=out, mode={"tar": "w", "tar.gz": "w:gz"}[kind]) as archive:
        for each in members:
            info = tarfile.TarInfo(each["name"])
            info.size = len(content(each))
            for key, type in (("link", tarfile.SYMTYPE), ("hardLink", tarfile.LNKTYPE)):
                if key in each:
                    info.type, info.linkname = type, each[key]
            archive.addfile(info, io.BytesIO(content(each)))
sys.stdout.buffer.write(out.getvalue())
`;

/** Written by Python, which takes names that the libraries under test would refuse to write. */
export function archiveOf(kind: 'zip' | 'tar' | 'tar.gz', members: Member[]) {
  const input = JSON.stringify([kind, members]);
  return execFileSync('python3', ['-IS', '-c', WRITE_ARCHIVE], { input, maxBuffer: 2 ** 26 });
}

export async function postArchive(box: Box, body: Buffer) {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const response = await box.admin('/api/v1/archives', {
    method: 'POST',
    headers,
    body: body as any,
  });
  return { status: response.status, body: (await response.json()) as any };
}

/** Sends a directory, an archive file or a git URL as the command line does. Returns its source. */
export async function sendProject(box: Box, location: string): Promise<string> {
  const { archive } = await packProject(location, await box.must('GET', '/archives/limits'));
  return (await postArchive(box, archive)).body.source;
}
