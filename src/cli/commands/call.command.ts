import { CALL_META } from '../../calls/background/call-status';
import type { CallResponse } from '../../calls/calls.dto';
import { returnedFileIn } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { ApiError, path } from '../../common/rest-client';
import { decodeBytes } from '../../common/text';
import type { BoxCommand, Context } from '../box-command';
import { FormBody, hasLocalFile } from '../client/form-body';
import { EXIT, ignoreStatus, UsageError } from '../errors';
import { readInput, SELF } from '../invocation';
import { parseName } from '../option-parsers';
import { note, print, withProgress } from '../terminal/output';
import { plain, safeJson } from '../terminal/plain-text';
import { jsonIn } from './assignments';
import { bytesOf, payloadOf, saveResults } from './save-results';
import { type Tool, toolArguments } from './tool-arguments';

/** After this long, the user is told that the call waits for approval or runs in the background. */
const QUIET_SECONDS = 3;

export function registerCall(program: BoxCommand): void {
  program
    .command('call')
    .description('call a tool')
    .argument('<tool>', "the tool's name", parseName)
    .argument(
      '[arguments...]',
      "name=value (converted to the parameter's type), name=@file, or name:=json",
    )
    .option('--input <file>', 'a JSON object of arguments; "-" is the standard input')
    .option(
      '--save <file>',
      'write a returned file, image or other binary to this file or directory',
    )
    .examples(
      'mcp-box call forecast city="New York" days=3',
      'mcp-box call total values=1 values=2 unit:=null',
      'mcp-box call report data=@sales.csv',
      'mcp-box call qr_code text=hello --save hello.png',
    )
    .clientAction(call);
}

async function call(
  context: Context,
  name: string,
  words: string[],
  { input, save }: { input?: string; save?: string },
): Promise<void> {
  const { api, output } = context;
  const tool = await api.get<Tool>(path`/catalogue/${name}`).catch(ignoreStatus(404));
  if (!tool) throw new ApiError(404, `There is no tool named "${name}". See: ${SELF} ls --tools`);
  const args = {
    ...(input !== undefined && (await argumentsIn(input))),
    ...toolArguments(words, tool.inputSchema ?? {}),
  };
  const body = Object.values(args).some(hasLocalFile) ? new FormBody(args) : args;
  const options = { body, headers: { Prefer: `wait=${QUIET_SECONDS}` }, noTimeout: true };
  const answer = await withProgress(
    `Calling ${name}`,
    api.send<CallResponse>('POST', path`/call/${name}`, options),
  );
  const result = answer.status ? await follow(context, answer) : answer;
  if (result.isError) process.exitCode = EXIT.failed;

  if (output.json) print(safeJson(result, 2));
  else printResult(result, save !== undefined);
  // With --json the files and links are in the output, so they are saved only on request.
  const isSaving = !result.isError && (save !== undefined || !output.json);
  if (isSaving) await saveResults(context, result.content, save);
}

/** Waits for a call that has answered with its id. */
async function follow({ api }: Context, { call_id, status }: CallResponse): Promise<CallResponse> {
  const state = status === 'pending' ? 'waits for approval' : 'goes on';
  note(
    `The call ${state}, also if you stop this command. Later: ${SELF} call get_call call_id=${call_id}`,
    'yellow',
  );
  const ended = async (): Promise<CallResponse> => {
    for (;;) {
      const result = await api.send<CallResponse>('POST', '/call/get_call', {
        body: { call_id },
        noTimeout: true,
      });
      const open = isObject(result._meta) && result._meta[CALL_META];
      if (!isObject(open) || open.call_id !== call_id) return { ...result, call_id };
    }
  };
  return withProgress(`Waiting for ${call_id}`, ended());
}

async function argumentsIn(file: string): Promise<object> {
  const value = jsonIn(decodeBytes(await readInput(file)));
  if (isObject(value)) return value;
  throw new UsageError(`--input ${file} must hold one JSON object, such as {"city": "Oslo"}.`);
}

function printResult(
  { content, structuredContent, output, isError }: CallResponse,
  isSaving: boolean,
): void {
  if (output?.trim()) note(output.trimEnd(), 'dim');
  if (content.length === 0 && structuredContent !== undefined)
    print(safeJson(structuredContent, 2));
  for (const block of content) {
    if (returnedFileIn(block)) continue;
    const { text, mimeType = block.type } = payloadOf(block);
    const bytes = bytesOf(block);
    if (bytes) {
      if (!isSaving) note(`[${String(mimeType)}, ${bytes.length} bytes: keep it with --save FILE]`);
    } else if (typeof text !== 'string') print(safeJson(block));
    else if (isError) note(text, 'red');
    else print(plain(text).replace(/\n$/, ''));
  }
}
