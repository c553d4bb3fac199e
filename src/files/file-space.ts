import { Refusal } from '../common/refusals';
import { type Limits, quoteLimit } from '../config/limit';

/** A file was refused. The message names the limit that it exceeds. */
export class FileRefusedError extends Refusal {
  constructor(
    message: string,
    readonly status: 413 | 422 | 429 | 507,
  ) {
    super(message);
  }
}

/** Keeps all stored files within `MCP_BOX_MAX_FILE_STORAGE`, and shares that out between callers. */
export class FileSpace {
  total = 0;
  private readonly byPayer = new Map<string, number>();

  constructor(private readonly limits: Limits) {}

  assertSize(what: string, bytes: number): void {
    if (bytes <= this.limits.fileBytes) return;
    const limit = quoteLimit(this.limits, 'fileBytes');
    throw new FileRefusedError(`${what} is larger than ${limit}.`, 413);
  }

  /**
   * Throws unless a file may grow from `held` to `wanted` bytes. A caller's quota is half of the
   * space that other callers leave free. A caller with only one file may use all the free space.
   */
  assertRoom(payer: string, held: number, wanted: number): void {
    const paid = this.byPayer.get(payer) ?? 0;
    const left = this.limits.fileStorageBytes - (this.total - paid);
    const others = paid - held;
    if (others + wanted <= (others > 0 ? left / 2 : left)) return;
    const limit = quoteLimit(this.limits, 'fileStorageBytes');
    if (others === 0) throw new FileRefusedError(`The file storage is full (${limit}).`, 507);
    throw new FileRefusedError(
      `Your files fill your share of the file storage (${limit}). Delete those that you have ` +
        `downloaded, or wait until they expire (${quoteLimit(this.limits, 'fileSeconds')}).`,
      429,
    );
  }

  add(payer: string, bytes: number): void {
    this.total += bytes;
    const paid = (this.byPayer.get(payer) ?? 0) + bytes;
    if (paid > 0) this.byPayer.set(payer, paid);
    else this.byPayer.delete(payer);
  }
}
