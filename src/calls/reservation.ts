/**
 * Up to the size that its headers may have, a request is neither counted nor refused. So a caller
 * whose share is full can still cancel its calls, and answer their questions.
 */
const UNCOUNTED_BYTES = 16 * 1024;

/** Where reservations are counted. */
export interface Ledger {
  /** No request counts as more. */
  readonly maxRequestBytes: number;
  /** Throws unless a request that has `held` bytes may have `wanted`, of which `shared` must fit its owner's share. */
  assertRoom(owner: string, held: number, wanted: number, shared: number): void;
  add(owner: string, bytes: number): void;
}

/** One request's bytes. They count while anything holds them: its connection, or a call that it began. */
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
   * For a body that has been read, and takes more once parsed. It may take its owner past the share.
   * If it did not, a flood of dense bodies would each be read, and refused for the sake of the next.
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
