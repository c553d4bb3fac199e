import type { Readable } from 'node:stream';

const PAUSE_MS = 4;

/** Stops reading for a moment, so that a flood slows its sender rather than the server. */
export function throttle(stream: Readable): void {
  if (stream.isPaused()) return;
  stream.pause();
  setTimeout(() => stream.resume(), PAUSE_MS);
}
