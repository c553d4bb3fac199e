import type { Readable } from 'node:stream';

const PAUSE_MS = 4;
const CHARACTERS_PER_PAUSE = 65_536;

/** Pauses a stream as unwanted text piles up, so that a flood slows its sender, not the server. */
export class Throttle {
  private characters = 0;

  constructor(private readonly stream: Readable) {}

  charge(characters: number): void {
    this.characters += characters;
    if (this.characters < CHARACTERS_PER_PAUSE || this.stream.isPaused()) return;
    this.characters = 0;
    this.stream.pause();
    setTimeout(() => this.stream.resume(), PAUSE_MS);
  }
}
