import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Box } from '../support/box';
import { eventually } from '../support/eventually';
import { python } from './tool-fixture';

export const FILE_TOOLS = python`
import asyncio, hashlib, os, tempfile
from pydantic import BaseModel
from mcp_box import File, Image, mcp


def facts(file):
    digest = hashlib.sha256()
    with open(file, "rb") as content:
        while piece := content.read(1 << 16):
            digest.update(piece)
    assert os.path.basename(file) == file.name
    return [file.name, file.mime_type, file.size, digest.hexdigest()]


class Mail(BaseModel):
    subject: str
    attachment: File


@mcp.tool
def inspect(data: File):
    return facts(data)


@mcp.tool
def several(files: list[File], cover: File | None = None, tags: list[str] = [], n: int = 0):
    return [[file.read_text() for file in files], cover and cover.name, tags, n]


@mcp.tool
def either(value: File | str):
    return type(value).__name__


@mcp.tool
def forward(mail: Mail) -> Mail:
    return Mail(subject=f"Fwd: {mail.subject}", attachment=mail.attachment)


@mcp.tool
def echo(data: File) -> File:
    return data


@mcp.tool
def make(size: int, name: str = "made.bin") -> File:
    with tempfile.TemporaryDirectory(dir=".") as directory:
        with open(f"{directory}/made", "wb") as file:
            file.truncate(size)
        return File(file.name, name=name)


@mcp.tool
async def repeat(letter: str, size: int) -> File:
    await asyncio.sleep(0.02)
    return File(data=letter * size, name=f"{letter}.txt")


@mcp.tool
def evaluate(expression: str, data: File | None = None):
    return eval(expression)
`;

export const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');

export const bearer = (key?: string) => (key ? { Authorization: `Bearer ${key}` } : undefined);

/** A call over REST with a form, whose fields are texts or files. */
export async function callWithForm(
  box: Box,
  tool: string,
  fields: [string, string | File][],
  key?: string,
) {
  const body = new FormData();
  for (const [name, value] of fields) body.append(name, value);
  const init = { method: 'POST', body, headers: bearer(key) };
  const response = await box.admin(`/api/v1/call/${tool}`, init);
  return { status: response.status, body: (await response.json()) as any };
}

/** The names of all files that the server keeps for calls and links. */
export function storedFiles(box: Box) {
  const directory = join(box.home, 'data', 'files');
  if (!existsSync(directory)) return [];
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name);
}

export const noLongerStored = (box: Box, name: string) =>
  eventually(() => expect(storedFiles(box)).not.toContain(name));
