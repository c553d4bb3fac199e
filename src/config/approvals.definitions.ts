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
    'Seconds for which a call waits for approval, where its rule does not say.',
  ),
  backgroundSeconds: setting(
    'MCP_BOX_BACKGROUND_TIMEOUT',
    upToADay,
    String(MAX_CALL_SECONDS),
    'Seconds for a background call, where its policy has no `timeout`.',
  ),
  longCalls: setting(
    'MCP_BOX_MAX_LONG_CALLS',
    parse.count,
    '100',
    'Calls of one caller, on one server, that wait for approval or run in the background.',
  ),
  keptSeconds: setting(
    'MCP_BOX_RESULT_EXPIRY',
    parse.seconds,
    '86400',
    'Seconds for which the outcome of such a call is kept after its end.',
  ),
  keptBytes: setting(
    'MCP_BOX_MAX_KEPT_RESULTS',
    parse.bytes,
    '256MiB',
    'Size of all kept results. Past it, whoever has the most loses the oldest.',
  ),
  webhookUrl: secret(
    optional(
      'MCP_BOX_WEBHOOK_URL',
      webhookUrl,
      "Where a call that waits for approval is announced, such as a Slack app's incoming webhook.",
    ),
  ),
  webhookSecret: secret(
    optional(
      'MCP_BOX_WEBHOOK_SECRET',
      parse.text,
      'The key that signs those announcements. It is required with the URL.',
    ),
  ),
  adminUrl: optional(
    'MCP_BOX_ADMIN_URL',
    parse.baseUrl,
    'Where people reach the admin port, for the link in an announcement. Default: the address that the server is bound to.',
  ),
};
