/**
 * Reads a guide as steps. The words after a code block's language, which readers do not see, say
 * what the block is:
 *
 *   python file=sizes.py   A file, written in the shell's working directory.
 *   console                Commands after "$ ", each followed by its output. Each must succeed.
 *   console fails          The same, but the last command must fail.
 *   console interrupted    The last command is stopped once it has printed what is shown.
 *   yaml skip="reason"     Not run, for that reason.
 *
 * Any other block is an error. All commands share one bash, and have a running server:
 * `mcp-box serve` replaces it. output.ts says how output is compared, and stand-ins.ts provides
 * the hosts and services that a guide names.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked, type Tokens } from 'marked';

export const GUIDES = join(__dirname, '..', '..', 'docs', 'guides');

export type Step = { line: number } & (
  | { type: 'file'; path: string; text: string }
  | { type: 'command'; command: string; output: string; fails: boolean; interrupted: boolean }
);

const OPTIONS = ['file', 'fails', 'interrupted', 'skip'];

export const guideNames = () => readdirSync(GUIDES).filter((name) => name.endsWith('.md'));
export const readGuide = (name: string) => readFileSync(join(GUIDES, name), 'utf8');

export function stepsOf(markdown: string): Step[] {
  const steps: Step[] = [];
  const lines = markdown.split('\n');
  let line = 0;
  void marked.walkTokens(marked.lexer(markdown), (token) => {
    if (token.type !== 'code') return;
    const block = token.raw.trimEnd().split('\n');
    const start = lines.findIndex((text, at) => at >= line && text.endsWith(block[0]!));
    line = start + block.length;
    steps.push(...stepsOfBlock(token as Tokens.Code, start + 1));
  });
  return steps;
}

function stepsOfBlock({ lang = '', text }: Tokens.Code, line: number): Step[] {
  const [language, ...words] = lang.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
  const options = new Map(
    words.map((word) => {
      const [name, ...value] = word.split('=');
      return [name!, value.join('=').replaceAll('"', '')];
    }),
  );
  const unknown = [...options.keys()].find((name) => !OPTIONS.includes(name));
  if (unknown) throw new Error(`Line ${line}: a block has no option "${unknown}".`);
  if (options.get('skip')) return [];
  const path = options.get('file');
  if (path) return [{ type: 'file', line, path, text: `${text}\n` }];
  if (language !== 'console' || options.has('skip')) {
    throw new Error(`Line ${line}: make this a console block, or add file=NAME or skip="reason".`);
  }
  if (!text.startsWith('$ ')) throw new Error(`Line ${line}: start the block with "$ ".`);

  const parts = text.split(/^\$ /m).slice(1);
  let next = line + 1;
  return parts.map((part, index) => {
    const [, command, output] = /^((?:.*\\\n)*.*)\n?([^]*)$/.exec(part)!;
    const isLast = index === parts.length - 1;
    const step: Step = {
      type: 'command',
      line: next,
      command: command!,
      output: output!,
      fails: isLast && options.has('fails'),
      interrupted: isLast && options.has('interrupted'),
    };
    next += part.split('\n').length - 1;
    return step;
  });
}
