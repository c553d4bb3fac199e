import {
  LoggingMessageNotificationParamsSchema,
  ProgressNotificationParamsSchema,
} from '@modelcontextprotocol/core';
import type { ClientListener, Progress } from '../../common/client-link';

const BURST = 1000;
const PER_SECOND = 100;
/** A long notification counts once for every this many characters. */
const UNIT_CHARACTERS = 1024;

/** Passes one call's progress and log messages to its client, at a bounded rate. */
export class NotificationRelay {
  private allowance = BURST;
  private refilledAt = performance.now();
  private withheldProgress?: Progress;
  private droppedLogs = 0;

  constructor(
    private readonly context: ClientListener,
    private readonly progressToken: number,
  ) {}

  /** Returns false where the guest is sending more than is passed on. */
  relay(method: string, params: unknown, characters: number): boolean {
    const allowed = this.spend(Math.ceil(characters / UNIT_CHARACTERS));
    if (method === 'notifications/progress') this.relayProgress(params, allowed);
    if (method !== 'notifications/message') return allowed;
    const { data } = allowed ? LoggingMessageNotificationParamsSchema.safeParse(params) : {};
    if (data) this.context.log({ level: data.level, logger: data.logger, data: data.data });
    if (!allowed) this.droppedLogs++;
    return allowed;
  }

  /** Call before sending the result. Sends the last progress, and the number of dropped log messages. */
  finish(): void {
    if (this.withheldProgress) this.context.reportProgress(this.withheldProgress);
    if (this.droppedLogs > 0) {
      const data = `The tool logged too much, too quickly. Messages dropped: ${this.droppedLogs}.`;
      this.context.log({ level: 'warning', logger: 'mcp-box', data });
    }
  }

  private relayProgress(params: unknown, allowed: boolean): void {
    const { data } = ProgressNotificationParamsSchema.safeParse(params);
    if (data?.progressToken !== this.progressToken) return;
    const progress = { progress: data.progress, total: data.total, message: data.message };
    this.withheldProgress = allowed ? undefined : progress;
    if (allowed) this.context.reportProgress(progress);
  }

  private spend(cost: number): boolean {
    const now = performance.now();
    const refill = ((now - this.refilledAt) / 1000) * PER_SECOND;
    this.allowance = Math.min(BURST, this.allowance + refill);
    this.refilledAt = now;
    if (cost > this.allowance) return false;
    this.allowance -= cost;
    return true;
  }
}
