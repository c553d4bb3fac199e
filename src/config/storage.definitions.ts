import * as parse from './parsers';
import { optional, type Parser, secret, setting } from './setting';

const MIN_KEY_LENGTH = 32;

/** Takes SQLAlchemy's `postgresql+driver://` too, which Python deployments have. */
const databaseUrl: Parser<string> = (value) => {
  const url = value.replace(/^(postgres(?:ql)?)\+\w+:/, '$1:');
  if (/^postgres(ql)?:\/\//.test(url) && URL.canParse(url.replace('@/', '@localhost/'))) return url;
  throw new Error(
    'expected postgresql://user:password@host:port/database, with signs such as # and / in the password percent-encoded',
  );
};

const encryptionKey: Parser<string> = (value) => {
  if (value.length >= MIN_KEY_LENGTH) return value;
  throw new Error(`expected ${MIN_KEY_LENGTH} or more random characters: openssl rand -base64 32`);
};

export const storage = {
  inFile: optional(
    'STORE_IN_FILE',
    parse.boolean,
    '`true`: `config/mcp-tool.json`. `false`: PostgreSQL. Unset: PostgreSQL where `DATABASE_URL`, `DB_HOST` or `DB_NAME` is set, else the file.',
  ),
  url: secret(
    optional(
      'DATABASE_URL',
      databaseUrl,
      'PostgreSQL, as `postgresql://user:password@host:port/database`. `?sslmode=` and `PGSSLMODE` work as in `psql`. Overrides `DB_*`.',
    ),
  ),
  host: optional(
    'DB_HOST',
    parse.text,
    "PostgreSQL's host, or the directory of its socket. Default: `localhost`.",
  ),
  port: setting('DB_PORT', parse.port, '5432', "PostgreSQL's port."),
  database: optional(
    'DB_NAME',
    parse.text,
    "The database, which must exist. Default: the user's name.",
  ),
  user: setting('DB_USER', parse.text, 'postgres', 'The PostgreSQL user.'),
  password: secret(optional('DB_PASSWORD', parse.text, "That user's password.")),
  waitSeconds: setting(
    'MCP_BOX_DB_WAIT',
    parse.secondsOrZero,
    '30',
    'Seconds to wait for PostgreSQL at startup.',
  ),
  encryptionKey: secret(
    optional(
      'MCP_BOX_ENCRYPTION_KEY',
      encryptionKey,
      'Encrypts secrets; replicas need the same one. Default: one made when first needed and kept in `config/encryption.key`.',
    ),
  ),
  newEncryptionKey: secret(
    optional(
      'MCP_BOX_NEW_ENCRYPTION_KEY',
      encryptionKey,
      'The key that `rotate-encryption-key` changes to. A server that has both keys can start before, during and after the rotation.',
    ),
  ),
};
