import * as parse from './parsers';
import { setting } from './setting';

export const activity = {
  callLogDays: setting(
    'MCP_BOX_CALL_LOG_DAYS',
    parse.count,
    '30',
    'Days for which calls stay in the call log.',
  ),
  callLogBytes: setting(
    'MCP_BOX_CALL_LOG_SIZE',
    parse.bytes,
    '64MiB',
    'Size past which the oldest calls are dropped from it.',
  ),
  auditDays: setting(
    'MCP_BOX_AUDIT_DAYS',
    parse.count,
    '365',
    'Days for which changes stay in the audit trail.',
  ),
  auditBytes: setting(
    'MCP_BOX_AUDIT_SIZE',
    parse.bytes,
    '64MiB',
    'Size past which the oldest changes are dropped from it.',
  ),
};
