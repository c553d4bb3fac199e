import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Logger } from '@nestjs/common';
import { MINUTE_MS } from '../../common/durations';
import { definitions } from '../../config/definitions';
import { Settings, SettingsError } from '../../config/settings';
import { reachableHost } from '../../http/urls';
import type { StoredCall } from '../../storage/calls/stored-calls.repository';
import { CallRecords } from '../background/call-records.service';

const ATTEMPT_MS = 10_000;
const FIRST_RETRY_MS = 1000;
const MAX_NAMED_HOSTS = 10;

/** Announces a call that waits for approval. The arguments stay out, as the receiver is often another company. */
@Injectable()
export class WebhookService {
  private readonly logger = new Logger('Approvals');

  constructor(
    private readonly records: CallRecords,
    private readonly settings: Settings,
  ) {
    const { webhookUrl, webhookSecret } = definitions.approvals;
    if (settings.approvals.webhookUrl && !settings.approvals.webhookSecret) {
      throw new SettingsError([
        `${webhookUrl.name} needs ${webhookSecret.name}, such as the output of "openssl rand -hex 32".`,
      ]);
    }
  }

  /** Tries until it is delivered or the signal aborts, and never rejects. A server that takes the call over tries too. */
  async announce(call: StoredCall, signal: AbortSignal): Promise<void> {
    const { webhookUrl: url, webhookSecret: secret } = this.settings.approvals;
    if (!url || !secret || call.status !== 'pending' || call.approval?.announced) return;
    const body = JSON.stringify(announcement(call, this.linkTo(call)));
    for (let pause = FIRST_RETRY_MS; !signal.aborted; pause = Math.min(2 * pause, MINUTE_MS)) {
      const failure = await this.post(url, body, signedHeaders(call.id, body, secret));
      if (!failure) {
        const mark = ({ approval }: StoredCall): Partial<StoredCall> => ({
          approval: approval && { ...approval, announced: true },
        });
        return void this.records.update(call.id, mark).catch(() => undefined);
      }
      if (pause === FIRST_RETRY_MS)
        this.logger.warn(
          `The webhook for ${call.id} failed (${failure}), and is retried while the call waits.`,
        );
      await sleep(pause, undefined, { signal }).catch(() => undefined);
    }
  }

  /** Resolves to why it failed. That never quotes the URL, which holds a key. */
  private async post(
    url: string,
    body: string,
    headers: Record<string, string>,
  ): Promise<string | undefined> {
    try {
      const { EnvHttpProxyAgent, request } = await import('undici');
      const dispatcher = new EnvHttpProxyAgent();
      const options = {
        method: 'POST',
        body,
        headers,
        dispatcher,
        signal: AbortSignal.timeout(ATTEMPT_MS),
      };
      const { statusCode } = await request(url, options).finally(() => dispatcher.destroy());
      return statusCode < 300 ? undefined : `status ${statusCode}`;
    } catch (error) {
      const { code, name } = error as NodeJS.ErrnoException;
      return typeof code === 'string' ? code : name;
    }
  }

  private linkTo({ id }: StoredCall): string | undefined {
    const { approvals, listen } = this.settings;
    const base =
      approvals.adminUrl ?? (listen && `http://${reachableHost(listen)}:${listen.adminPort}/`);
    return base && `${base}#/approvals/${id}`;
  }
}

/** Signs as the Standard Webhooks specification says. Its libraries take a base64 key after `whsec_`. */
function signedHeaders(id: string, body: string, secret: string): Record<string, string> {
  const key = secret.startsWith('whsec_')
    ? Buffer.from(secret.slice('whsec_'.length), 'base64')
    : secret;
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
}

/** Slack shows `text`, and ignores the rest. */
export function announcement(
  { id, tool, owner, inside, approval }: StoredCall,
  url?: string,
): object {
  const hosts = approval?.hosts.map(({ alias }) => alias) ?? [];
  const more = hosts.length > MAX_NAMED_HOSTS ? ` and ${hosts.length - MAX_NAMED_HOSTS} more` : '';
  const where =
    hosts.length > 0 ? ` on ${hosts.slice(0, MAX_NAMED_HOSTS).map(literal).join(', ')}${more}` : '';
  const within = inside ? `, within ${literal(inside.tool)}` : '';
  const review = url ? `<${url}|Review it>` : `Review it with \`mcp-box approvals show ${id}\``;
  return {
    text: `${literal(owner.name ?? owner.id)} asks to call ${literal(tool)}${where}${within}. ${review}`,
    type: 'approval.requested',
    approval: {
      id,
      url,
      tool,
      caller: owner,
      hosts,
      rules: approval?.rules,
      expires_at: approval?.expires_at,
    },
  };
}

/** Escapes Slack markup, so that text from a caller cannot create a link or a mention. */
function literal(text: string): string {
  const escaped = text
    .slice(0, 100)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return `\`${escaped.replace(/[`\p{Cc}]/gu, ' ')}\``;
}
