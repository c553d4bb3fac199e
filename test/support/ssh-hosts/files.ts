import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Files = Record<string, string[]>;

/** Writes each file's lines under `root`. */
export function writeFiles(root: string, files: Files, mode: number) {
  for (const [name, lines] of Object.entries(files)) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, lines.map((line) => `${line}\n`).join(''), { mode });
  }
}
