import { isOwnPackage } from '../../../../sandbox/own-package';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { folderOf, pathFrom, type ProjectTree } from './project-tree';
import { checkedRequirement, outsideProject, partsOf } from './requirement-parts';

export interface RequirementsFile {
  readonly requirements: string[];
  /** The packages in the project itself that it names, as `-e .` does. */
  readonly local: { readonly folder: string; readonly extras: readonly string[] }[];
  readonly warnings: string[];
}

const INCLUDE = /^(?:-([rc])\s*|--(r)equirement[=\s]+|--(c)onstraint[=\s]+)["']?(.*?)["']?$/;
const EDITABLE = /^(?:-e\s*|--editable[=\s]+)/;
const LOCAL =
  /^(?:[\w.-]+(\[.*\])? ?@ ?)?(?:file:(?:\/\/)?)?(\.[^[;]*|[\w-]+\/[^[;:@]*)(\[.*\])?\s*(?:;.*)?$/;
/** `pip freeze` names the Box's own package by where it was installed from. */
const OWN_CHECKOUT = /#egg=mcp[-_]box\b/i;

/** Reads a file in pip's format, with those that it includes. */
export async function readRequirementsFile(
  tree: ProjectTree,
  path: string,
): Promise<RequirementsFile> {
  const found: RequirementsFile = { requirements: [], local: [], warnings: [] };
  const constraints: string[] = [];
  const seen = new Set<string>();

  async function read(file: string, into: string[], missing: string): Promise<void> {
    if (seen.has(file)) return;
    seen.add(file);
    const text = await tree.text(file);
    if (text === undefined) throw new LoadError(missing);
    for (const { number, line: written } of logicalLines(text)) {
      const place = `${file}, line ${number}`;
      const line = written.replace(EDITABLE, '');
      const [, ...included] = INCLUDE.exec(line) ?? [];
      const [, extrasBefore, local, extrasAfter] = LOCAL.exec(line) ?? [];
      if (isOwnPackage(line) || OWN_CHECKOUT.test(line)) continue;
      if (included.length > 0) {
        const name = included.pop() ?? '';
        const absent = `${place}: the file that it names is not in the project. Is it ignored?`;
        const inner = pathFrom(folderOf(file), name);
        if (inner === undefined) throw new LoadError(absent);
        await read(inner, included.includes('c') ? constraints : into, absent);
      } else if (line.startsWith('-')) {
        const [option] = /^--[\w-]+|^-./.exec(line) ?? [];
        found.warnings.push(
          `${place}: ${option} is ignored. The server's settings say how packages are installed.`,
        );
      } else if (local !== undefined) {
        // pip takes these from where it is run, not from the file.
        const folder = pathFrom('', local.trim());
        if (folder === undefined || !tree.hasFolder(folder)) throw outsideProject(place, local);
        found.local.push({ folder, extras: partsOf(extrasBefore ?? extrasAfter ?? '').extras });
      } else {
        into.push(...checkedRequirement(line.replace(/\s--(hash|config-settings)\b.*/, ''), place));
      }
    }
  }

  await read(path, found.requirements, `The requirements file ${path} is not in the project.`);
  const named = new Set(found.requirements.map((line) => partsOf(line).name));
  found.requirements.push(...constraints.filter((line) => named.has(partsOf(line).name)));
  return found;
}

interface Line {
  readonly number: number;
  readonly line: string;
}

/** Without comments and blank lines, and joined where one ends in a backslash. */
function logicalLines(text: string): Line[] {
  const lines: Line[] = [];
  let continues = false;
  for (const [index, raw] of text.split('\n').entries()) {
    const bare = raw.replace(/(^|\s)#.*/s, '').trim();
    const start: Line | undefined = continues ? lines.pop() : undefined;
    const line: string = `${start?.line ?? ''} ${bare.replace(/\\$/, '')}`
      .replace(/\s+/g, ' ')
      .trim();
    if (line) lines.push({ number: start?.number ?? index + 1, line });
    continues = line !== '' && bare.endsWith('\\');
  }
  return lines;
}
