import * as parse from './parsers';
import { optional, type Parser, secret, setting } from './setting';

export const MAX_CALL_SECONDS = 86_400;

const upToADay: Parser<number> = (value) => {
  if (parse.seconds(value) <= MAX_CALL_SECONDS) return parse.seconds(value);
  throw new Error(`expected at most ${MAX_CALL_SECONDS} seconds`);
};

const webhookUrl: Parser<string> = (value) => {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.href;
  throw new Error('expected an http or https URL with no login');
};

/** Approvals, and calls that outlive their requests. */
export const approvals = {
  handleSeconds: setting(
    'MCP_BOX_WAIT_BEFORE_HANDLE',
    parse.secondsOrZero,
    '45',
    'Seconds after which a call that needs approval, or runs in the background, answers with a `call_id`.',
  ),
  expirySeconds: setting(
    'MCP_BOX_APPROVAL_TIMEOUT',
    upToADay,
    '900',
    'Seconds that a call waits for approval, unless its rule sets a time.',
  ),
  backgroundSeconds: setting(
    'MCP_BOX_BACKGROUND_TIMEOUT',
    upToADay,
    String(MAX_CALL_SECONDS),
    'Timeout of a background call in seconds, unless its policy sets `timeout`.',
  ),
  longCalls: setting(
    'MCP_BOX_MAX_LONG_CALLS',
    parse.count,
    '100',
    'Maximum calls per caller and replica that wait for approval or run in the background.',
  ),
  keptSeconds: setting(
    'MCP_BOX_RESULT_EXPIRY',
    parse.seconds,
    '86400',
    'Seconds to keep the result of an approved or background call.',
  ),
  keptBytes: setting(
    'MCP_BOX_MAX_KEPT_RESULTS',
    parse.bytes,
    '256MiB',
    'Total size of kept results. When full, the caller with the most loses its oldest.',
  ),
  webhookUrl: secret(
    optional(
      'MCP_BOX_WEBHOOK_URL',
      webhookUrl,
      "A webhook that is notified when a call needs approval, such as a Slack app's.",
    ),
  ),
  webhookSecret: secret(
    optional(
      'MCP_BOX_WEBHOOK_SECRET',
      parse.text,
      'The key that signs webhook requests. Required with the URL.',
    ),
  ),
  adminUrl: optional(
    'MCP_BOX_ADMIN_URL',
    parse.baseUrl,
    'The URL of the admin port, for links in webhook messages. Default: the address that the server is bound to.',
  ),
};
