import { isObject } from '../../common/is-object';

/** A call that blocks its event loop for longer than this delays the others too much. */
const BLOCKING_MS = 5;
/** The weight of the latest call in the average, and the most that one call counts. */
const WEIGHT = 1 / 16;
const MAX_SAMPLE_MS = 250;
/**
 * The initial average of a tool that looks blocking. It is just over the limit, so one fast call
 * clears it.
 */
const SUSPECTED_MS = BLOCKING_MS * (1 + WEIGHT / 2);

/** The `async def` tools of one program, and how long each typically blocks its event loop. */
export class AsyncTools {
  private blockedMs?: Map<string, number>;

  /** Takes the first import's report: each tool's name, and whether its code uses a blocking call. */
  declare(tools: unknown): void {
    const entries = Object.entries(isObject(tools) ? tools : {});
    this.blockedMs ??= new Map(
      entries.map(([tool, mayBlock]) => [tool, mayBlock ? SUSPECTED_MS : 0]),
    );
  }

  has(tool: string): boolean {
    return this.blockedMs?.has(tool) ?? false;
  }

  blocks(tool: string): boolean {
    return (this.blockedMs?.get(tool) ?? 0) > BLOCKING_MS;
  }

  observe(tool: string, blockedMs: number): void {
    const typical = this.blockedMs?.get(tool);
    if (typical === undefined) return;
    const sample = Math.max(0, Math.min(blockedMs, MAX_SAMPLE_MS));
    this.blockedMs?.set(tool, typical + WEIGHT * (sample - typical));
  }
}
