import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { wholeCharacters } from '../../common/utf8';
import { Settings } from '../../config/settings';
import { CommandService, describeTermination } from '../commands/command.service';
import { HeadAndTail } from '../commands/head-and-tail';
import { Secrets } from '../ssh/secrets.service';
import { fileDiff, isText, MAX_DIFFED_BYTES } from './file-diff';
import { type FileAction, fileCommand, scriptPath } from './file-scripts';

const ERROR_BYTES = 2000;
/** Room for the size line, and for what a login script prints before it. */
const HEADER_BYTES = 65_536;

export const encoding = z.enum(['utf8', 'base64']);

export const readResult = z.object({
  content: z.string(),
  encoding,
  size: z.int().describe('Of the whole file, in bytes'),
  masked: z.boolean().describe('Whether *** stands for the sudo password in content'),
  next_offset: z.int().nullable().describe('Null at the end of the file'),
});

export const writeResult = z.object({ created: z.boolean(), size: z.int(), diff: z.string() });

interface RemoteFile {
  readonly host: string;
  readonly path: string;
  readonly sudo: boolean;
  readonly tty: boolean;
}

interface Range {
  readonly offset: number;
  readonly length: number | null;
}

interface Content {
  readonly content: string;
  readonly encoding: z.output<typeof encoding>;
}

function decode({ content, encoding }: Content): Buffer {
  const bytes = Buffer.from(content, encoding);
  // Node skips what is not base64, which would write a damaged file.
  if (
    encoding === 'utf8' ||
    bytes.toString('base64').replace(/=+$/, '') === content.replace(/[\s=]/g, '')
  ) {
    return bytes;
  }
  throw new ToolFailure('The content is not valid base64, so nothing was written.');
}

@Injectable()
export class FilesService {
  constructor(
    private readonly commands: CommandService,
    private readonly secrets: Secrets,
    private readonly settings: Settings,
  ) {}

  async read(file: RemoteFile & Range, context: CallContext): Promise<z.output<typeof readResult>> {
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
    return {
      content: bytes.toString(encoding),
      encoding,
      size,
      masked,
      next_offset: isLast ? null : next,
    };
  }

  async write(
    file: RemoteFile & Content,
    context: CallContext,
  ): Promise<z.output<typeof writeResult>> {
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
    const { exitCode, timedOut, terminated, masked } = await this.commands.run(
      {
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
      },
      this.commands.timeLimit(),
      signal,
    );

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
