import type { ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { McpServer } from '@modelcontextprotocol/server';
import { NotFoundException, ServiceUnavailableException } from '@nestjs/common';
import type { AccessService } from '../../access/access.service';
import { type Caller, haveSameRights, may } from '../../access/caller';
import { type List, LISTS } from '../../catalogue/catalogue.service';
import type { Settings } from '../../config/settings';

export interface Session<Transport> {
  readonly owner: Caller;
  readonly server: McpServer;
  readonly transport: Transport;
}

interface Entry<Transport> extends Session<Transport> {
  /** The caller's rights when its client last received the lists. */
  known: Caller;
  openResponses: number;
  usedAt: number;
  readonly expiry: NodeJS.Timeout;
}

export function sendListChanged({ server }: McpServer, list: List): void {
  // Notifying a disconnected client fails, which is harmless.
  server.notification({ method: `notifications/${list}/list_changed` }).catch(() => undefined);
}

/**
 * A renewed token may have more rights than the one that opened the session (step-up), but not
 * fewer.
 */
function mayContinue({ id, claims: first }: Caller, caller: Caller): boolean {
  const { claims: next } = caller;
  if (id !== caller.id) return false;
  if (!first || !next || first === next) return true;
  return (
    first.scopes.every((scope) => may(next, scope)) &&
    first.roles.every((role) => next.roles.includes(role)) &&
    (['tools', 'hosts', 'authors'] as const).every((field) =>
      isDeepStrictEqual(first[field], next[field]),
    )
  );
}

function noteRights(entry: Entry<unknown>, now: Caller | undefined): void {
  if (!now || haveSameRights(entry.known, now)) return;
  entry.known = now;
  for (const list of LISTS) sendListChanged(entry.server, list);
}

/** The sessions of one transport. Each belongs to whoever opened it, and expires when unused. */
export class SessionRegistry<Transport> {
  private readonly entries = new Map<string, Entry<Transport>>();
  private uses = 0;

  constructor(
    access: AccessService,
    private readonly settings: Settings['gateway'],
  ) {
    access.onChange(() => {
      for (const entry of this.entries.values()) noteRights(entry, access.current(entry.known));
    });
  }

  /** When full, drops the longest idle session, or refuses if all are in use. */
  makeRoom(): void {
    const { maxSessions } = this.settings;
    if (this.entries.size < maxSessions) return;
    let oldest = { id: '', usedAt: Infinity };
    for (const [id, { openResponses, usedAt }] of this.entries) {
      if (openResponses === 0 && usedAt < oldest.usedAt) oldest = { id, usedAt };
    }
    if (oldest.id) return void this.end(oldest.id);
    throw new ServiceUnavailableException(
      `All sessions are in use (MCP_BOX_MAX_SESSIONS=${maxSessions}); retry later.`,
    );
  }

  add(id: string, session: Session<Transport>): void {
    const expiry = setTimeout(() => {
      if (entry.openResponses === 0) void this.end(id);
    }, this.settings.sessionIdleSeconds * 1000).unref();
    const entry = {
      ...session,
      known: session.owner,
      openResponses: 0,
      usedAt: ++this.uses,
      expiry,
    };
    this.entries.set(id, entry);
    session.server.server.onclose = () => this.forget(id);
  }

  /**
   * The caller's session, kept alive until the response ends. Another caller's is treated as
   * unknown.
   */
  use(id: string, caller: Caller, response: ServerResponse): Session<Transport> {
    const entry = this.entries.get(id);
    if (!entry || !mayContinue(entry.owner, caller)) {
      throw new NotFoundException(
        'Session not found: it has ended or expired. Initialize a new one.',
      );
    }
    // A token's rights also change when it is renewed.
    if (caller.claims) noteRights(entry, caller);
    entry.usedAt = ++this.uses;
    entry.openResponses += 1;
    response.on('close', () => {
      entry.openResponses -= 1;
      if (this.entries.has(id)) entry.expiry.refresh();
    });
    return entry;
  }

  notifyListChanged(list: List): void {
    for (const { server } of this.entries.values()) sendListChanged(server, list);
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.entries.keys()].map((id) => this.end(id)));
  }

  private async end(id: string): Promise<void> {
    const entry = this.entries.get(id);
    this.forget(id);
    await entry?.server.close();
  }

  private forget(id: string): void {
    clearTimeout(this.entries.get(id)?.expiry);
    this.entries.delete(id);
  }
}
