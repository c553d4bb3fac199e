import { parseIsoTime } from '../../common/iso-time';
import { InvalidError } from '../../common/refusals';
import { validated } from '../../http/validation';
import type { StoredKey } from '../../storage/records/keys.repository';
import type { Rights } from '../../storage/records/roles.repository';
import { ownFieldsNeedTools, resolveRights } from '../rights.dto';
import { KeyChangesDto, type NewKeyDto } from './key.dto';

export type KeyOptions = Rights & Pick<StoredKey, 'name' | 'roles' | 'expires_at'>;

export function resolveKeyOptions(dto: NewKeyDto, now: number): KeyOptions {
  const roles = [...new Set(dto.roles)];
  const rights = resolveRights(dto, 'key', roles.length > 0);
  return { name: dto.name, ...rights, roles, expires_at: expiryOf(dto, now) };
}

/** `json` is the body of a PATCH, in which a null differs from a field that is left out. */
export function changeKeyOptions(key: KeyOptions, json: unknown, now: number): KeyOptions {
  const dto = validated(KeyChangesDto, json);
  const isGiven = (field: keyof KeyChangesDto): boolean => Object.hasOwn(json as object, field);
  const next = <Field extends keyof KeyChangesDto & keyof KeyOptions>(
    field: Field,
  ): NonNullable<KeyOptions[Field]> | KeyChangesDto[Field] | undefined =>
    isGiven(field) ? dto[field] : (key[field] ?? undefined);

  const roles = [...new Set(next('roles'))];
  const scopes = next('scopes');
  const isAdmin = scopes?.includes('admin') ?? false;
  // An admin's "*" was implied by its scope, so it is dropped with the scope.
  const isDemoted = key.scopes.includes('admin') && !isAdmin;
  const tools = (isDemoted ? dto.tools : next('tools')) ?? [];
  if (
    tools.length === 0 &&
    !dto.tools &&
    !isAdmin &&
    roles.length > 0 &&
    (dto.hosts ?? dto.authors)
  )
    throw ownFieldsNeedTools();
  const fields = {
    tools: isAdmin && tools.length === 0 ? dto.tools : tools,
    hosts: next('hosts'),
    authors: next('authors'),
    scopes,
    rate_limit: next('rate_limit'),
  };
  const hasNewExpiry = isGiven('expires_at') || isGiven('expires_in');
  return {
    name: dto.name ?? key.name,
    ...resolveRights(fields, 'key'),
    roles,
    expires_at: hasNewExpiry ? expiryOf(dto, now) : key.expires_at,
  };
}

function expiryOf({ expires_at, expires_in }: KeyChangesDto, now: number): string | null {
  if (expires_at === undefined)
    return expires_in === undefined ? null : new Date(now + expires_in * 1000).toISOString();
  if (expires_in !== undefined) throw new InvalidError('Give expires_at or expires_in, not both.');
  const time = parseIsoTime(expires_at);
  if (time > now) return new Date(time).toISOString();
  throw new InvalidError('expires_at must be a time in the future, such as 2030-01-31T12:00:00Z.');
}
