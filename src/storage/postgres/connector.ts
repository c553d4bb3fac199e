import { Client, type ClientConfig, DatabaseError } from 'pg';
import { errorCode } from '../../common/disk';
import type { Settings } from '../../config/settings';
import { isTransient, NO_TLS } from './failures';
import { type Encryption, encryptionsToTry, splitTlsParameters } from './tls';

const CONNECT_TIMEOUT_MS = 5_000;
/** Bounds the wait for a server that has gone silent, which closes no socket. */
const QUERY_TIMEOUT_MS = 30_000;
const NOT_IN_HBA = '28000';
/** A refused login. PgBouncer reports all of its refusals as 08P01. */
const LOGIN_REFUSED = /^(28...|08P01)$/;

/** Whether the server might accept a connection with the other kind of encryption. */
function isRefusal(error: unknown): boolean {
  return error instanceof DatabaseError
    ? LOGIN_REFUSED.test(error.code ?? '')
    : !isTransient(error);
}

/** Opens connections as libpq does, which tries both with and without TLS where `sslmode` allows it. */
export class Connector {
  /** Names the database as the driver understands the settings, without the password. */
  readonly description: string;
  private readonly config: ClientConfig;
  private readonly host: string;
  private readonly parameters: URLSearchParams;
  /** What the server last accepted. */
  private ssl: Encryption = { rejectUnauthorized: true };

  constructor({ url = '', host, port, database, user, password }: Settings['storage']) {
    const { rest, parameters } = splitTlsParameters(url);
    this.parameters = parameters;
    this.config = {
      ...(url
        ? { connectionString: rest }
        : { host: host ?? 'localhost', port, database, user, password }),
      fallback_application_name: 'mcp-box',
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: QUERY_TIMEOUT_MS,
      keepAlive: true,
    };
    const target = new Client({ ...this.config, ssl: this.ssl });
    this.host = target.host;
    this.description = `PostgreSQL ${target.user}@${target.host}:${target.port}/${target.database}`;
  }

  async connect(overrides: ClientConfig = {}): Promise<Client> {
    const refusals: Error[] = [];
    for (const ssl of encryptionsToTry(this.host, this.parameters)) {
      const client = new Client({ ...this.config, ...overrides, ssl });
      // A broken connection also fails its queries, which is where it is handled.
      client.on('error', () => undefined);
      try {
        await client.connect();
        this.ssl = ssl;
        return client;
      } catch (error) {
        void client.end();
        if (!isRefusal(error)) throw error;
        refusals.push(error as Error);
      }
    }
    // A wrong password is a more useful error than the other attempt's encryption mismatch.
    const rank = (error: Error): number =>
      error.message === NO_TLS ? 2 : Number(errorCode(error) === NOT_IN_HBA);
    throw refusals.reduce((best, error) => (rank(error) < rank(best) ? error : best));
  }

  /** Finds out which encryption the server accepts. */
  async negotiate(): Promise<void> {
    void (await this.connect()).end();
  }

  /** pg's pool makes one attempt for a connection, so it uses what the server last accepted. */
  poolOptions(): object {
    const current = (): ClientConfig => ({ ...this.config, ssl: this.ssl });
    const renegotiate = (): void => void this.negotiate().catch(() => undefined);
    class PooledClient extends Client {
      constructor() {
        super(current());
        // A reload of the server's settings can change what it accepts, and closes no connection.
        const onError = (error: unknown): void => void (isRefusal(error) && renegotiate());
        this.connection.once('errorMessage', onError).once('error', onError);
        this.once('connect', () =>
          this.connection.off('errorMessage', onError).off('error', onError),
        );
      }
    }
    return { Client: PooledClient, connectionTimeoutMillis: CONNECT_TIMEOUT_MS };
  }
}
