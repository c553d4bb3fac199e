import { parseIsoTime } from '../../common/iso-time';
import { InvalidError } from '../../common/refusals';
import type { Caller } from '../caller';
import type { KeyResponse, NewKeyDto } from './key.dto';

export type KeyOptions = Omit<KeyResponse, 'id' | 'created_at' | 'created_by'>;

/** What was asked for, with the defaults filled in. A limit that would not hold is refused. */
export function resolveKeyOptions(dto: NewKeyDto, now: number): KeyOptions {
  const { name, tools, hosts = ['*'], authors = [], rate_limit = null } = dto;
  const scopes = [...new Set(['call', ...(dto.scopes ?? [])] as const)];
  if (scopes.includes('admin') && [...(tools ?? ['*']), ...hosts].join() !== '*,*') {
    throw new InvalidError(
      'A key with the scope admin can make other keys, so tools and hosts cannot narrow it. Leave them out.',
    );
  }
  if (!tools && !scopes.includes('admin') && !scopes.includes('approve')) {
    throw new InvalidError(
      'tools must list what the key may call, such as ["restart", "report_*"]; ["*"] is everything.',
    );
  }
  const expires_at = expiryOf(dto, now);
  const implied = scopes.includes('admin') ? ['*'] : [];
  return { name, tools: tools ?? implied, hosts, authors, scopes, expires_at, rate_limit };
}

function expiryOf({ expires_at, expires_in }: NewKeyDto, now: number): string | null {
  if (expires_at === undefined)
    return expires_in === undefined ? null : new Date(now + expires_in * 1000).toISOString();
  if (expires_in !== undefined) throw new InvalidError('Give expires_at or expires_in, not both.');
  const time = parseIsoTime(expires_at);
  if (time > now) return new Date(time).toISOString();
  throw new InvalidError('expires_at must be a time in the future, such as 2030-01-31T12:00:00Z.');
}

export function callerOfKey(key: KeyResponse): Caller {
  const { id, name, tools, hosts, authors, scopes, expires_at, rate_limit, opened_by } = key;
  return {
    id,
    name: opened_by ? `${opened_by.name ?? opened_by.id} (${name})` : name,
    openedBy: opened_by?.id,
    scopes,
    permissions: scopes.includes('admin') ? undefined : [{ tools, hosts, authors }],
    callsPerMinute: rate_limit ?? undefined,
    expiresAt: expires_at === null ? undefined : Date.parse(expires_at) || 0,
  };
}
