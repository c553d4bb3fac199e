/**
 * Requests up to this size, which is also the limit on headers, are never counted or refused. A
 * caller who has used up its quota can therefore still cancel calls and answer questions.
 */
const UNCOUNTED_BYTES = 16 * 1024;

/** Where reservations are counted. */
export interface Ledger {
  /** The most that one request can count as. */
  readonly maxRequestBytes: number;
  /**
   * Throws unless a request may grow from `held` to `wanted` bytes. `shared` bytes must fit its
   * owner's quota.
   */
  assertRoom(owner: string, held: number, wanted: number, shared: number): void;
  add(owner: string, bytes: number): void;
}

/**
 * The queue space of one request. It stays reserved while its connection, or a call that it began,
 * holds it.
 */
export class Reservation {
  bytes = 0;
  private holders = 1;

  constructor(
    private readonly ledger: Ledger,
    private readonly owner: string,
  ) {}

  /** Throws `CallRefusedError` where there is no room. */
  growTo(size: number): void {
    this.grow(size, Infinity);
  }

  /**
   * Accounts for the extra memory that a body takes once parsed. This may exceed the owner's quota.
   * Otherwise, under a flood of dense JSON, every body would be read and then refused because of
   * the next one's reservation.
   */
  growToParsed(size: number): void {
    this.grow(size, this.bytes);
  }

  /** Never refuses, as the request is in memory already. */
  hold(): void {
    if (this.holders++ === 0) this.ledger.add(this.owner, this.bytes);
  }

  release(): void {
    if (--this.holders === 0) this.ledger.add(this.owner, -this.bytes);
  }

  private grow(size: number, maxShared: number): void {
    const bytes = Math.min(size, this.ledger.maxRequestBytes);
    if (size <= UNCOUNTED_BYTES || bytes <= this.bytes) return;
    this.ledger.assertRoom(this.owner, this.bytes, bytes, Math.min(bytes, maxShared));
    if (this.holders > 0) this.ledger.add(this.owner, bytes - this.bytes);
    this.bytes = bytes;
  }
}
