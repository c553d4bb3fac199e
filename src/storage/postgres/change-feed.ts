import { randomBytes } from 'node:crypto';
import { Logger } from '@nestjs/common';
import { type Client, DatabaseError } from 'pg';
import type { DataSource } from 'typeorm';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import type { Connector } from './connector';
import { WATCHED_ENTITIES } from './entities';
import { isTransient } from './failures';

const RECONNECT_MS = 500;
const PING_TIMEOUT_MS = 5_000;
const HEARTBEAT_MS = 15_000;
const PROBE_WAIT_MS = 1_000;
const POLL_MS = 200;

export interface FeedEvents {
  changed(): void;
  /** `changed` has been called for all that was committed before this `performance.now()`. */
  polled(startedAt: number): void;
  /** Comes before a `changed`. Anything may have happened meanwhile, even a restore. */
  reconnected(): void;
}

/**
 * A dedicated connection that listens for the triggers' notifications, or polls if they do not
 * arrive. It reconnects when lost.
 */
export class ChangeFeed {
  /** Whether the last connection turned out to get no notifications. */
  polls = false;
  private readonly logger = new Logger('Store');
  private readonly pings = new SerialTask(() => this.ping());
  private client?: Client;
  private revision?: string;
  private closed = false;
  private reconnection?: NodeJS.Timeout;
  private heartbeat?: NodeJS.Timeout;
  private polling?: NodeJS.Timeout;

  constructor(
    private readonly connector: Connector,
    private readonly pool: DataSource,
    private readonly events: FeedEvents,
  ) {}

  async start(): Promise<void> {
    await this.connect();
    // Finds a connection that died silently, and changes that a restore did not announce.
    this.heartbeat = setInterval(() => {
      void this.catchUp().then(() => this.client && this.events.changed());
    }, HEARTBEAT_MS).unref();
  }

  /** Resolves once `changed` has been called for all that was committed before. */
  catchUp(): Promise<void> {
    return this.pings.run();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.reconnection);
    clearInterval(this.heartbeat);
    this.hangUp();
  }

  private async connect(): Promise<void> {
    try {
      const client = await this.connector.connect({ query_timeout: PING_TIMEOUT_MS });
      await this.watch(client).catch((error: unknown) => {
        void client.end();
        throw error;
      });
      this.client = client;
      client.on('error', (error) => this.lose(client, error));
      if (this.polls) this.polling = setInterval(() => void this.catchUp(), POLL_MS).unref();
      if (this.closed) this.hangUp();
    } catch {
      this.reconnectSoon();
    }
  }

  private async watch(client: Client): Promise<void> {
    this.polls = !(await this.getsNotifications(client));
    if (this.polls) {
      this.revision = await this.readRevision(client);
    } else {
      client.on('notification', () => this.events.changed());
      await client.query('LISTEN mcp_box');
    }
  }

  /**
   * A pooler in transaction mode accepts LISTEN, but passes nothing on to an idle client. The test
   * has a channel of its own, as the pooler's server connection goes on listening to it.
   */
  private async getsNotifications(client: Client): Promise<boolean> {
    const channel = `mcp_box_probe_${randomBytes(8).toString('hex')}`;
    try {
      await client.query(`LISTEN ${channel}`);
    } catch (error) {
      if (error instanceof DatabaseError && !isTransient(error)) return false;
      throw error;
    }
    const arrived = new Promise((resolve) => client.once('notification', resolve));
    await this.pool.query(`NOTIFY ${channel}`);
    return (await within(PROBE_WAIT_MS, arrived)) !== undefined;
  }

  private async ping(): Promise<void> {
    const { client } = this;
    if (!client) return;
    try {
      if (this.polls) await this.poll(client);
      // PostgreSQL sends what was announced before a query ahead of that query's answer.
      else await client.query('SELECT 1');
    } catch (error) {
      this.lose(client, error as Error);
    }
  }

  private async poll(client: Client): Promise<void> {
    const [before, startedAt] = [this.revision, performance.now()];
    this.revision = await this.readRevision(client);
    if (this.revision !== before) this.events.changed();
    this.events.polled(startedAt);
  }

  /** Differs after any write, since xmin is the transaction that last wrote a row. */
  private async readRevision(client: Client): Promise<string | undefined> {
    const parts = WATCHED_ENTITIES.map((entity) => this.pool.getMetadata(entity).tableName).map(
      (table) => `(SELECT concat(count(*), ':', sum(xmin::text::bigint)) FROM ${table})`,
    );
    const sql = `SELECT concat_ws(' ', ${parts.join(', ')}) AS revision`;
    return (await client.query<{ revision: string }>(sql)).rows[0]?.revision;
  }

  private lose(client: Client, error: Error): void {
    if (this.client !== client) return;
    this.logger.warn(
      `Lost PostgreSQL (${error.message}). Loaded tools are still served; changes are refused until it is back.`,
    );
    this.hangUp();
    this.reconnectSoon();
  }

  private reconnectSoon(): void {
    if (this.closed) return;
    this.reconnection = setTimeout(() => void this.reconnect(), RECONNECT_MS).unref();
  }

  private async reconnect(): Promise<void> {
    await this.connect();
    if (!this.client) return;
    this.logger.log('PostgreSQL is back');
    this.events.reconnected();
    this.events.changed();
  }

  private hangUp(): void {
    clearInterval(this.polling);
    this.client?.end().catch(() => undefined);
    this.client = undefined;
  }
}
