import { writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import type { CallResponse } from '../../calls/calls.dto';
import { isObject } from '../../common/is-object';
import { ApiError, path } from '../../common/rest-client';
import { decodeBytes } from '../../common/text';
import type { BoxCommand, Context } from '../box-command';
import { EXIT, ignoreStatus, UsageError } from '../errors';
import { readInput, SELF, userPath } from '../invocation';
import { parseName } from '../option-parsers';
import { note, print, withProgress } from '../terminal/output';
import { plain, safeJson } from '../terminal/plain-text';
import { jsonIn } from './assignments';
import { type Tool, toolArguments } from './tool-arguments';

type Block = CallResponse['content'][number];

export function registerCall(program: BoxCommand): void {
  program
    .command('call')
    .description('call a tool')
    .argument('<tool>', "the tool's name", parseName)
    .argument('[arguments...]', "name=value, typed by the tool's schema, or name:=json")
    .option('--input <file>', 'a JSON object of arguments; "-" is the standard input')
    .option('--save <file>', 'write an image or other binary result to this file')
    .examples(
      'mcp-box call forecast city="New York" days=3',
      'mcp-box call total values=1 values=2 unit:=null',
      'mcp-box call qr_code text=hello --save hello.png',
    )
    .clientAction(call);
}

async function call(
  { api, output }: Context,
  name: string,
  words: string[],
  { input, save }: { input?: string; save?: string },
): Promise<void> {
  const tool = await api.get<Tool>(path`/catalogue/${name}`).catch(ignoreStatus(404));
  if (!tool) throw new ApiError(404, `There is no tool named "${name}". See: ${SELF} ls --tools`);
  const body = {
    ...(input !== undefined && (await argumentsIn(input))),
    ...toolArguments(words, tool.inputSchema ?? {}),
  };
  const result = await withProgress(
    `Calling ${name}`,
    api.send<CallResponse>('POST', path`/call/${name}`, { body, noTimeout: true }),
  );
  if (result.isError) process.exitCode = EXIT.failed;

  if (output.json) print(safeJson(result, 2));
  else printResult(result, save !== undefined);
  if (save !== undefined && !result.isError) saveBinaries(result.content, save);
}

async function argumentsIn(file: string): Promise<object> {
  const value = jsonIn(decodeBytes(await readInput(file)));
  if (isObject(value)) return value;
  throw new UsageError(`--input ${file} must hold one JSON object, such as {"city": "Oslo"}.`);
}

/** An embedded resource has its text or its bytes one level down. */
function payloadOf(block: Block): Record<string, unknown> {
  return isObject(block.resource) ? block.resource : block;
}

function bytesOf(block: Block): Buffer | undefined {
  const { data, blob = data } = payloadOf(block);
  return typeof blob === 'string' ? Buffer.from(blob, 'base64') : undefined;
}

function printResult(
  { content, structuredContent, output, isError }: CallResponse,
  isSaving: boolean,
): void {
  if (output?.trim()) note(output.trimEnd(), 'dim');
  if (content.length === 0 && structuredContent !== undefined)
    print(safeJson(structuredContent, 2));
  for (const block of content) {
    const { text, mimeType = block.type } = payloadOf(block);
    const bytes = bytesOf(block);
    if (bytes) {
      if (!isSaving) note(`[${String(mimeType)}, ${bytes.length} bytes: keep it with --save FILE]`);
    } else if (typeof text !== 'string') print(safeJson(block));
    else if (isError) note(text, 'red');
    else print(plain(text).replace(/\n$/, ''));
  }
}

/** The first goes to the file, and the next ones to `name-2.ext` and so on. */
function saveBinaries(content: readonly Block[], file: string): void {
  const binaries = content.map(bytesOf).filter((bytes) => bytes !== undefined);
  if (binaries.length === 0)
    throw new Error(`The result has no image or other binary to save in ${file}.`);
  const extension = extname(file);
  for (const [index, bytes] of binaries.entries()) {
    const name =
      index === 0
        ? file
        : `${file.slice(0, file.length - extension.length)}-${index + 1}${extension}`;
    try {
      writeFileSync(userPath(name), bytes);
    } catch (cause) {
      throw new Error(
        `The call succeeded, but its result cannot be saved: ${(cause as Error).message}`,
        { cause },
      );
    }
    note(`Saved ${name} (${bytes.length} bytes).`);
  }
}
