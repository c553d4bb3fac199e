import { once } from 'node:events';
import type { FastifyReply } from 'fastify';
import { STREAM_RESUMED, STREAM_STALLED } from '../common/rest-client';

/** The same as the SDK's on the streams that it writes. */
export const KEEP_ALIVE_MS = 15_000;
export const KEEP_ALIVE_COMMENT = ': keepalive\n\n';
export const EVENT_STREAM_HEADERS = {
  'Content-Type': 'text/event-stream',
  'Cache-Control': 'no-cache, no-transform',
  'X-Accel-Buffering': 'no',
};

/**
 * Sends each item as a server-sent event until they end or the client disconnects. Sending stops if
 * the client stops reading. An undefined batch means that the source is unavailable, and is sent as
 * a comment.
 */
export async function streamEvents(
  reply: FastifyReply,
  batches: (signal: AbortSignal) => AsyncIterable<readonly object[] | undefined>,
): Promise<void> {
  const { raw } = reply;
  const gone = new AbortController();
  raw.once('close', () => gone.abort());
  let wroteAt = 0;
  let isStalled = false;
  try {
    for await (const batch of batches(gone.signal)) {
      if (raw.destroyed) return;
      if (!raw.headersSent) {
        reply.hijack();
        raw.writeHead(200, EVENT_STREAM_HEADERS);
      }
      const lines = (batch ?? []).map((item) => `data: ${JSON.stringify(item)}`);
      if (isStalled !== !batch) lines.unshift(batch ? STREAM_RESUMED : STREAM_STALLED);
      isStalled = !batch;
      const events = lines.map((line) => `${line}\n\n`).join('');
      if (!events && Date.now() - wroteAt < KEEP_ALIVE_MS) continue;
      wroteAt = Date.now();
      if (!raw.write(events || KEEP_ALIVE_COMMENT))
        await once(raw, 'drain', { signal: gone.signal });
    }
    raw.end();
  } catch (error) {
    if (!raw.headersSent) throw error;
    raw.destroy();
  }
}
