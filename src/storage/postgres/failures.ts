import { StoreUnavailableError, UnstorableError } from '../store.errors';
import { UTF8_REMEDY } from './encoding';

/** pg's message, which has no code. */
export const NO_TLS = 'The server does not support SSL connections';

/** By SQLSTATE. Retrying fixes none of these. */
const REMEDIES: Readonly<Record<string, string>> = {
  '28P01': 'Check DB_USER and DB_PASSWORD, or DATABASE_URL.',
  '28000': "Check DB_USER, or DATABASE_URL, and the server's pg_hba.conf.",
  '3D000': 'Create the database, or correct DB_NAME or DATABASE_URL.',
  '42501': 'The user must own the table agents_mcp_box, and be allowed to create tables beside it.',
};
const TLS_REMEDY = 'Check sslmode and sslrootcert in DATABASE_URL, or PGSSLMODE and PGSSLROOTCERT.';
const TRANSIENT = /^(E(?!RR_)[A-Z_]+|57P0\d|53300|08\w{3})$/;
const UNTRANSLATABLE_CHARACTER = '22P05';
/** Bad data, a violated constraint or an exceeded limit. A taken id is worth another attempt. */
const BAD_VALUES = /^(22|23(?!505)|54)/;

export function isTransient(error: unknown): boolean {
  const { code, message } = error as NodeJS.ErrnoException;
  return code ? TRANSIENT.test(code) : /timeout|terminated/i.test(message);
}

/** Only the error's message is passed on, since TypeORM attaches a query's values to the error. */
export function unavailable(description: string, error: unknown): StoreUnavailableError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  const remedy =
    REMEDIES[code] ??
    (/ssl|certificate/i.test(message) ? TLS_REMEDY : 'Try again once the database accepts it.');
  return new StoreUnavailableError(
    `The store ${description} is unavailable: ${message || code}. ${remedy}`,
  );
}

/** Tells a write that the database will never take from one that is worth repeating. */
export function failedWrite(description: string, error: unknown): Error {
  const { code = '', message } = error as NodeJS.ErrnoException;
  if (!BAD_VALUES.test(code)) return unavailable(description, error);
  const remedy = code === UNTRANSLATABLE_CHARACTER ? ` ${UTF8_REMEDY}` : '';
  return new UnstorableError(`The database cannot store this: ${message}.${remedy}`);
}
