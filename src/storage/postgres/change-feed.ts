import { Logger } from '@nestjs/common';
import { Client, type ClientConfig } from 'pg';
import { Coalesced } from '../../common/coalesced';

const RECONNECT_MS = 500;
const PING_TIMEOUT_MS = 5_000;
const HEARTBEAT_MS = 15_000;

export interface FeedEvents {
  changed(): void;
  /** Comes before a `changed`. Anything may have happened meanwhile, even a restore. */
  reconnected(): void;
}

/** A connection of its own that listens for what the triggers announce, and comes back when lost. */
export class ChangeFeed {
  private readonly logger = new Logger('Store');
  private readonly pings = new Coalesced(() => this.ping());
  private client?: Client;
  private listening = false;
  private reconnection?: NodeJS.Timeout;
  private heartbeat?: NodeJS.Timeout;

  constructor(
    private readonly config: ClientConfig,
    private readonly events: FeedEvents,
  ) {}

  async start(): Promise<void> {
    await this.listen();
    // Finds a connection that died silently, and changes that a pooler or a restore did not announce.
    this.heartbeat = setInterval(() => {
      void this.catchUp().then(() => this.listening && this.events.changed());
    }, HEARTBEAT_MS).unref();
  }

  /** PostgreSQL sends what was announced before a query ahead of that query's answer. */
  catchUp(): Promise<void> {
    return this.pings.run();
  }

  close(): void {
    clearTimeout(this.reconnection);
    clearInterval(this.heartbeat);
    this.hangUp();
  }

  private async listen(): Promise<void> {
    const client = (this.client = new Client({ ...this.config, query_timeout: PING_TIMEOUT_MS }));
    client.on('notification', () => this.events.changed());
    client.on('error', (error) => this.lose(client, error));
    try {
      await client.connect();
      await client.query('LISTEN mcp_box');
      this.listening = this.client === client;
    } catch (error) {
      this.lose(client, error as Error);
    }
  }

  private async ping(): Promise<void> {
    const { client, listening } = this;
    if (!client || !listening) return;
    await client.query('SELECT 1').catch((error: Error) => this.lose(client, error));
  }

  private lose(client: Client, error: Error): void {
    if (this.client !== client) return;
    if (this.listening) {
      this.logger.warn(
        `Lost PostgreSQL (${error.message}). Loaded tools are still served; changes are refused until it is back.`,
      );
    }
    this.hangUp();
    this.reconnection = setTimeout(() => void this.reconnect(), RECONNECT_MS).unref();
  }

  private async reconnect(): Promise<void> {
    await this.listen();
    if (!this.listening) return;
    this.logger.log('PostgreSQL is back');
    this.events.reconnected();
    this.events.changed();
  }

  private hangUp(): void {
    this.client?.end().catch(() => undefined);
    this.client = undefined;
    this.listening = false;
  }
}
