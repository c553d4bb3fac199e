import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { AccessService } from '../access/access.service';
import type { Caller } from '../access/caller';
import type { CatalogueContent } from '../catalogue/catalogue-entry';
import { CatalogueService } from '../catalogue/catalogue.service';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';

interface Subscriber {
  readonly caller: Caller;
  /** The provider of each URI when the client was last notified. */
  readonly readers: Map<string, CatalogueContent | undefined>;
}

/**
 * Tells sessions when the code behind a resource has been replaced, removed or added again, and when their
 * right to it has gone or come back.
 */
@Injectable()
export class SubscriptionsService {
  private readonly subscribers = new Map<McpServer, Subscriber>();

  constructor(
    private readonly catalogue: CatalogueService,
    private readonly access: AccessService,
    private readonly settings: Settings,
  ) {
    access.onChange(() => this.notify());
    catalogue.onChange((list) => {
      if (list === 'resources') this.notify();
    });
  }

  subscribe(session: McpServer, caller: Caller, uri: string): void {
    const { limits } = this.settings;
    const reader = this.catalogue.readerFor(caller, uri);
    if (!reader) throw new ResourceNotFoundError(uri);
    this.forgetEnded();
    const subscriber: Subscriber = this.subscribers.get(session) ?? { caller, readers: new Map() };
    if (!subscriber.readers.has(uri) && subscriber.readers.size >= limits.subscriptions) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidRequest,
        `The session has too many subscriptions (${quoteLimit(limits, 'subscriptions')}). End one first.`,
      );
    }
    subscriber.readers.set(uri, reader);
    this.subscribers.set(session, { ...subscriber, caller });
  }

  unsubscribe(session: McpServer, uri: string): void {
    this.subscribers.get(session)?.readers.delete(uri);
  }

  private notify(): void {
    this.forgetEnded();
    for (const [{ server }, { caller, readers }] of this.subscribers) {
      const now = this.access.current(caller);
      for (const [uri, known] of readers) {
        const reader = now && this.catalogue.readerFor(now, uri);
        if (reader === known) continue;
        readers.set(uri, reader);
        server.sendResourceUpdated({ uri }).catch(() => undefined);
      }
    }
  }

  private forgetEnded(): void {
    for (const session of this.subscribers.keys()) {
      if (!session.isConnected()) this.subscribers.delete(session);
    }
  }
}
