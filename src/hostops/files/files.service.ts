import { isUtf8 } from 'node:buffer';
import { Injectable } from '@nestjs/common';
import { createTwoFilesPatch } from 'diff';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { wholeCharacters } from '../../common/utf8';
import { Settings } from '../../config/settings';
import { HeadAndTail } from '../commands/command-output';
import { CommandService, describeTermination } from '../commands/command.service';
import { alias, commandText, tty } from '../parameters';
import type { RemoteCommand } from '../remote/remote-command';
import { Secrets } from '../ssh/secrets.service';

/*
 * Each script becomes one line between single quotes, so it holds none itself. Its parameters come
 * as lines on stdin.
 */

const PRELUDE = [
  'fail() { echo "$1" >&2; exit 1; }',
  'IFS= read -r file',
  '[ -d "$file" ] && fail "it is a directory"',
  '[ -f "$file" ] || { [ -e "$file" ] && fail "it is not a regular file"; }',
];

/** Takes the first byte's number and a length. Prints the file's size, and then the range. */
const READ = [
  'read -r first length',
  'wc -c <"$file" || exit',
  'tail -c "+$first" "$file" | head -c "$length"',
];

/**
 * Takes the content's size and how much of the old content to print, and then the content. Prints
 * the old size, or "new", and then the old content.
 */
const WRITE = [
  'read -r size shown',
  'if [ -L "$file" ]; then file=$(readlink -f "$file") || fail "it is a broken link"; fi',
  '[ -w "$file" ] || { [ -e "$file" ] && fail "Permission denied"; }',
  'draft=$(mktemp "${file%/*}/.mcp-box.XXXXXX") || exit',
  'discard() { rm -f "$draft"; }',
  'trap discard EXIT',
  'trap "exit 1" HUP INT PIPE TERM',
  'if [ -e "$file" ]; then cp -p "$file" "$draft"; else chmod =rw "$draft"; fi || exit',
  'cat >"$draft" || exit',
  // A connection that drops looks like the end of the content.
  '[ $(wc -c <"$draft") -eq "$size" ] || fail "the content arrived incomplete"',
  'rights() { ls -lnd "$1" | { read -r mode links owner group rest; echo "${mode%[.+@]} $owner $group"; }; }',
  'if [ -e "$file" ]; then [ "$(rights "$file")" = "$(rights "$draft")" ] || fail "Permission denied to keep its mode and owner"',
  'wc -c <"$file" && head -c "$shown" "$file" || exit',
  'else echo new; fi',
  'cmp -s "$draft" "$file" && exit 0',
  'sync "$draft" 2>/dev/null',
  'mv -f "$draft" "$file"',
];

const SCRIPTS = { read: READ, write: WRITE };

type FileAction = keyof typeof SCRIPTS;

function fileCommand(action: FileAction, sudo: boolean): string {
  return `${sudo ? 'sudo ' : ''}sh -c '${[...PRELUDE, ...SCRIPTS[action]].join('; ')}'`;
}

/** The script starts in the user's home, which under sudo `$HOME` would no longer name. */
function scriptPath(path: string): string {
  return path.startsWith('/') ? path : `./${path.replace(/^~(\/|$)/, '')}`;
}

/** A larger file is written with no diff. */
const MAX_DIFFED_BYTES = 1 << 20;
/** Past this many changed lines a diff takes long to find, and would be cut anyway. */
const MAX_CHANGED_LINES = 2000;

function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** A unified diff of at most about `limit` bytes, or a sentence that says why there is none. */
function fileDiff(path: string, before: Buffer, after: Buffer, limit: number): string {
  if (Math.max(before.length, after.length) > MAX_DIFFED_BYTES) return 'Too large for a diff.';
  if (before.equals(after)) return '';
  if (!isText(before) || !isText(after)) return 'Binary content differs.';

  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
  const texts = [before.toString(), after.toString()] as const;
  const patch = createTwoFilesPatch(path, path, ...texts, undefined, undefined, options);
  if (patch === undefined) return `More than ${MAX_CHANGED_LINES} lines changed.`;
  const kept = new HeadAndTail(limit);
  kept.push(Buffer.from(patch.slice(patch.indexOf('\n--- ') + 1)));
  return kept.read().text;
}

const ERROR_BYTES = 2000;
/** Room for the size line, and for what a login script prints before it. */
const HEADER_BYTES = 65_536;

const encoding = z.enum(['utf8', 'base64']);

const location = {
  host: alias,
  path: commandText
    .refine((path) => !path.includes('\n'), 'Must be one line')
    .describe('Absolute, or relative to the home directory'),
};

const privileges = {
  // The strings too, as `run` takes them.
  sudo: z
    .union([z.boolean(), z.enum(['true', 'false'])])
    .default(false)
    .transform((value) => String(value) === 'true')
    .describe('Act as root'),
  tty,
};

export const readInput = z.object({
  ...location,
  offset: z.int().min(0).default(0).describe('Bytes to skip'),
  length: z.int().min(1).nullable().default(null).describe('Bytes to read at most'),
  ...privileges,
});

export const writeInput = z.object({
  ...location,
  content: z.string(),
  encoding: encoding.default('utf8').describe('The encoding of content'),
  ...privileges,
});

export const readResult = z.object({
  content: z.string(),
  encoding,
  size: z.int().describe('Size of the whole file, in bytes'),
  masked: z.boolean().describe('Whether *** stands for the sudo password in content'),
  next_offset: z.int().nullable().describe('Null at the end of the file'),
});

export const writeResult = z.object({ created: z.boolean(), size: z.int(), diff: z.string() });

type ReadFileInput = z.output<typeof readInput>;
type WriteFileInput = z.output<typeof writeInput>;
type RemoteFile = ReadFileInput | WriteFileInput;

function decode({ content, encoding }: WriteFileInput): Buffer {
  const bytes = Buffer.from(content, encoding);
  // Node skips what is not base64, which would write a damaged file.
  const unpadded = (text: string): string => text.replace(/[\s=]/g, '');
  if (encoding === 'utf8' || unpadded(bytes.toString('base64')) === unpadded(content)) return bytes;
  throw new ToolFailure('The content is not valid base64, so nothing was written.');
}

@Injectable()
export class FilesService {
  constructor(
    private readonly commands: CommandService,
    private readonly secrets: Secrets,
    private readonly settings: Settings,
  ) {}

  async read(file: ReadFileInput, context: CallContext): Promise<z.output<typeof readResult>> {
    const { offset } = file;
    const length = Math.min(file.length ?? Infinity, this.settings.hostops.outputBytes);
    const input = Buffer.from(`${offset + 1} ${length}\n`);
    const { header, body, masked } = await this.runScript('read', file, input, length, context);

    const size = Number(header);
    const isLast = offset + length >= size;
    const whole = isLast ? body : wholeCharacters(body, 'end');
    const asText = isText(whole) && (whole.length > 0 || body.length === 0);
    const bytes = asText ? whole : body;
    const encoding = asText ? 'utf8' : 'base64';
    // Not from the bytes that came: masking the password changes their number.
    const next = offset + length - (body.length - bytes.length);
    const content = bytes.toString(encoding);
    return { content, encoding, size, masked, next_offset: isLast ? null : next };
  }

  async write(file: WriteFileInput, context: CallContext): Promise<z.output<typeof writeResult>> {
    const content = decode(file);
    const shown = MAX_DIFFED_BYTES + 1;
    if (file.sudo && content.includes('***')) await this.refuseToStoreMask(file, context);
    const input = Buffer.concat([Buffer.from(`${content.length} ${shown}\n`), content]);
    const { header, body } = await this.runScript('write', file, input, shown, context);
    // The old content came masked, so the new must be too.
    const secret = file.sudo && isText(content) ? await this.secrets.read(file.host) : undefined;
    const after = secret ? Buffer.from(content.toString().replaceAll(secret, '***')) : content;
    const diff = fileDiff(file.path, body, after, this.settings.hostops.outputBytes);
    return { created: header === 'new', size: content.length, diff };
  }

  /** Writing back what `read` gave would put the mask where the password was. */
  private async refuseToStoreMask(file: RemoteFile, context: CallContext): Promise<void> {
    const range = Buffer.from(`1 ${MAX_DIFFED_BYTES}\n`);
    // A file that cannot be read is new, or fails the write as well.
    const old = await this.runScript('read', file, range, 0, context).catch(() => undefined);
    if (!old?.masked) return;
    throw new ToolFailure(
      `${file.path} holds the sudo password, which reads as ***. Writing that back would destroy ` +
        'it, so nothing was written. Change the file in place instead, with run and sed.',
    );
  }

  private async runScript(
    action: FileAction,
    { host, path, sudo, tty }: RemoteFile,
    input: Buffer,
    bodyBytes: number,
    { signal }: CallContext,
  ): Promise<{ header: string; body: Buffer; masked: boolean }> {
    const chunks: Buffer[] = [];
    const errors = new HeadAndTail(ERROR_BYTES);
    let room = bodyBytes + HEADER_BYTES;
    const script: RemoteCommand = {
      host,
      tty,
      cwd: '~',
      posix: true,
      command: fileCommand(action, sudo),
      sudo: sudo ? 'true' : 'false',
      stdin: Buffer.concat([Buffer.from(`${scriptPath(path)}\n`), input]),
      onOutput: (stream, chunk) => {
        if (stream === 'stderr') return errors.push(chunk);
        if (room > 0) chunks.push(chunk);
        room -= chunk.length;
      },
    };
    const outcome = await this.commands.run(script, this.commands.timeLimit(), signal);
    const { exitCode, timedOut, terminated, masked } = outcome;

    const output = Buffer.concat(chunks);
    const failure = `Cannot ${action} ${path} on ${host}`;
    if (timedOut)
      throw new ToolFailure(`${failure}: it timed out. ${describeTermination(terminated)}`);
    const header = /^ *(\d+|new)\n/m.exec(output.toString('latin1', 0, HEADER_BYTES));
    if (exitCode === 0 && header?.[1]) {
      return { header: header[1], masked, body: output.subarray(header.index + header[0].length) };
    }
    // With a terminal both streams may be one.
    const reason = errors.read().text.trim() || output.toString('utf8', 0, ERROR_BYTES).trim();
    const remedy = !sudo && /Permission denied/i.test(reason) ? ' Try again with sudo=true.' : '';
    throw new ToolFailure(`${failure}: ${reason || `status ${exitCode}`}.${remedy}`);
  }
}
