import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { attempt } from '../../../common/attempt';
import { type Limits, quoteLimit } from '../../../config/limit';
import type { GuestProcess, LaunchOptions } from '../../program';
import { LoadError } from '../../sandbox.errors';

const MAX_ANSWER_BYTES = 1024 * 1024;
const LOG_TAIL_LENGTH = 6000;
const NEWLINE = 0x0a;
/** Build tools start a process for each core, which on a large machine is past the limits. */
const PARALLELISM = { CMAKE_BUILD_PARALLEL_LEVEL: '4', CARGO_BUILD_JOBS: '4', MAX_JOBS: '4' };

/** A command that runs untrusted code. It shares no directory with the server. */
export interface BuildStep {
  /** It writes one line of JSON to descriptor 3, and then the bytes of its output file. */
  readonly command: readonly string[];
  /** A file, which the command reads from descriptor 3. */
  readonly input?: string;
  /** Where to put the output file. Without it, the command may send none. */
  readonly output?: string;
}

/** The message completes "The build …". */
export class BuildError extends LoadError {
  constructor(
    message: string,
    /** The end of what it printed. */
    readonly log: string,
  ) {
    super(message);
  }
}

/**
 * Runs a step in a sandbox like a worker's, under the default policy, and returns its answer
 * unchecked. Its output is one stream of bytes, so it can hand back no link and no special file.
 */
export async function runBuildStep(
  start: (options: LaunchOptions) => Promise<GuestProcess>,
  { command, input, output }: BuildStep,
  limits: Limits,
  signal: AbortSignal,
): Promise<unknown> {
  signal.throwIfAborted();
  const bytes = limits.buildMemoryBytes;
  const limit = quoteLimit(limits, 'buildMemoryBytes');
  const policy = { memory: bytes, disk: bytes };
  const guest = await start({ policy, variables: PARALLELISM, command });
  const kill = (): void => guest.kill();
  signal.addEventListener('abort', kill);
  let log = '';
  const printed = [guest.stdout, guest.stderr].map((stream) => {
    stream.setEncoding('utf8');
    stream.on('data', (text: string) => (log = (log + text).slice(-LOG_TAIL_LENGTH)));
    return finished(stream, { writable: false }).catch(() => undefined);
  });
  const source = input === undefined ? undefined : createReadStream(input);
  if (source) source.on('error', kill).pipe(guest.channel);
  else guest.channel.end();

  try {
    signal.throwIfAborted();
    const answer = await receive(guest.channel, output, bytes);
    if (answer === undefined) kill();
    const how = await guest.ended;
    await Promise.all(printed);
    signal.throwIfAborted();
    if (answer === undefined) throw new BuildError(`sent more than it may (${limit})`, log);
    if (how.includes('more memory')) throw new BuildError(`ran out of memory (${limit})`, log);
    if (how !== 'exited with status 0') throw new BuildError(how, log);
    return attempt(() => JSON.parse(answer) as unknown);
  } finally {
    signal.removeEventListener('abort', kill);
    source?.destroy();
    kill();
    await guest.ended;
  }
}

/** Returns the first line and writes the rest to `output`. Returns nothing if either is too long. */
async function receive(
  channel: Readable,
  output: string | undefined,
  maxBytes: number,
): Promise<string | undefined> {
  const chunks = channel[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
  // A command that ends before it has read its input resets the channel. Its status says why.
  const next = async (): Promise<Buffer | undefined> =>
    (await chunks.next().catch(() => undefined))?.value;
  let chunk = await next();
  const file = output === undefined ? undefined : await open(output, 'w', 0o600);
  try {
    const line: Buffer[] = [];
    let room = MAX_ANSWER_BYTES;
    for (; chunk && !chunk.includes(NEWLINE); chunk = await next()) {
      if ((room -= chunk.length) < 0) return undefined;
      line.push(chunk);
    }
    if (!chunk) return '';
    line.push(chunk.subarray(0, chunk.indexOf(NEWLINE)));
    room = file ? maxBytes : 0;
    for (chunk = chunk.subarray(chunk.indexOf(NEWLINE) + 1); chunk; chunk = await next()) {
      if ((room -= chunk.length) < 0) return undefined;
      await file?.appendFile(chunk);
    }
    return Buffer.concat(line).toString();
  } finally {
    await file?.close();
  }
}
