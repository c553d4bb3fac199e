import { ApprovalRulesRepository } from './approval-rules.repository';
import { KeysRepository } from './keys.repository';
import { RolesRepository } from './roles.repository';
import { SecretsRepository } from './secrets.repository';

/** A repository in this list can be injected, is watched for changes, and is part of a backup. */
export const RECORD_REPOSITORIES = [
  SecretsRepository,
  KeysRepository,
  RolesRepository,
  ApprovalRulesRepository,
];

/** The kind of the singleton records. */
export const SERVER_KIND = 'server';
export const HISTORY_KIND = 'archives';
/** Watched, but in no backup: a restored `/data` must not be emptied again. */
export const DATA_CLEARS_KIND = 'data-clears';
export const KEY_USES_KIND = 'key-uses';
export const KEY_HOLDERS_KIND = 'encryption-key-holders';

export const RECORD_KINDS = [
  SERVER_KIND,
  ...RECORD_REPOSITORIES.map(({ kind }) => kind),
  HISTORY_KIND,
];

/**
 * Kinds that change often. Writes to them send no notification, so their readers poll, and they are
 * left out of backups. PostgreSQL keeps them in a separate table.
 */
export const UNWATCHED_KINDS = [
  KEY_USES_KIND,
  KEY_HOLDERS_KIND,
  'open-calls',
  'finished-calls',
  'call-arguments',
  'call-results',
  'call-questions',
  'heartbeats',
];
