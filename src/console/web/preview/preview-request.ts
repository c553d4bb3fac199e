import { attempt } from '../../../common/attempt';
import { ApiError } from '../../../common/rest-client';
import type { ProjectLimits } from '../../../tools/sources/project/archive/project-files';
import type { PreviewDto, PreviewEvent } from '../../../tools/previews/previews.dto';
import { api, send, sessionKey } from '../lib/api';
import { readLines } from '../lib/event-stream';
import { byteSize } from '../lib/format';

export type PreviewBody = Omit<PreviewDto, 'policy'> & { readonly policy?: object };
export type Outcome = Exclude<PreviewEvent, { stage: string } | { error: string }>;

export interface Progress {
  readonly signal: AbortSignal;
  /** `done` is the stage's progress from 0 to 1, if known. */
  readonly report: (stage: string, done?: number) => void;
}

export async function requestPreview(body: PreviewBody, progress: Progress): Promise<Outcome> {
  const lost = new ApiError(0, 'The connection to the server was lost. Nothing was stored.');
  const response = await send('POST', 'previews', { body, signal: progress.signal });
  try {
    for await (const lines of readLines(response)) {
      for (const line of lines.filter((each) => each.startsWith('data:'))) {
        const event = JSON.parse(line.slice('data:'.length)) as PreviewEvent;
        if ('error' in event) throw new ApiError(event.statusCode, event.error, event.line);
        if (!('stage' in event)) return event;
        progress.report(event.stage);
      }
    }
  } catch (error) {
    throw error instanceof ApiError ? error : lost;
  }
  throw lost;
}

/** A Python file, as a preview takes it. */
export function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^data:[^,]*,?/, ''));
    reader.onerror = () => reject(new Error('The file cannot be read. Choose it again.'));
    reader.readAsDataURL(file);
  });
}

/** Resolves to its `archive:` source. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export async function sendArchive(file: File, { signal, report }: Progress): Promise<string> {
  const limits = await api<ProjectLimits>('GET', 'archives/limits', { signal });
  const stage = `Sending ${file.name} (${byteSize(file.size)})`;
  const request = new XMLHttpRequest();
  request.open('POST', new URL('api/v1/archives', location.href));
  request.setRequestHeader('Authorization', `Bearer ${sessionKey.value}`);
  request.upload.onprogress = ({ loaded, total }) => report(stage, loaded / total);
  request.upload.onload = () => report('Unpacking the archive');
  signal.addEventListener('abort', () => request.abort());
  report(stage, 0);
  await new Promise((ended) => {
    request.onloadend = ended;
    request.send(file);
  });
  const { status, responseText } = request;
  const answer = attempt(() => JSON.parse(responseText) as { source?: string; error?: string });
  if (answer?.source) return answer.source;
  // A server that refuses a large body may close the connection before its answer is read.
  const cause =
    status === 413 || file.size > limits.bytes
      ? `It is too large for the server (${byteSize(limits.bytes)}) or for its proxy.`
      : 'The server does not answer.';
  throw new ApiError(status, answer?.error ?? `${file.name} was not sent. ${cause}`);
}
