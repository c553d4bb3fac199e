import { sha256 } from '../../common/sha256';
import type {
  RateAnswer,
  RateLimitsRepository,
  RateRequest,
} from '../calls/rate-limits.repository';
import type { Database } from './database';

/**
 * One unnamed statement, so it works through PgBouncer, and only the database's clock counts. Rows
 * are locked in order, so two replicas cannot deadlock.
 */
const TAKE = `
INSERT INTO mcp_box_rate_limits AS bucket (caller, used, rate, counted_at, allowed)
SELECT caller, least(calls, rate), rate, clock_timestamp(), least(calls, rate)
FROM unnest($1::varchar[], $2::integer[], $3::integer[]) AS request (caller, rate, calls)
ORDER BY caller
ON CONFLICT (caller) DO UPDATE SET (used, rate, counted_at, allowed) = (
  SELECT drained + fitting, CASE fitting WHEN 0 THEN bucket.rate ELSE excluded.rate END, moment, fitting
  FROM clock_timestamp() AS moment,
    greatest(0, date_part('epoch', moment - bucket.counted_at) / 60) AS minutes,
    greatest(0, bucket.used - minutes * bucket.rate) AS drained,
    greatest(0, least(excluded.allowed, floor(excluded.rate - drained))) AS fitting
)
RETURNING caller, used, rate, allowed`;

const DELETE_DRAINED = `
DELETE FROM mcp_box_rate_limits WHERE caller IN (
  SELECT caller FROM mcp_box_rate_limits WHERE counted_at < now() - interval '1 minute'
  FOR UPDATE SKIP LOCKED
)`;

export class PostgresRateLimitsRepository implements RateLimitsRepository {
  constructor(private readonly database: Database) {}

  async take(requests: readonly RateRequest[]): Promise<Map<string, RateAnswer>> {
    const ids = new Map(
      requests.map(({ callerId }) => [sha256(JSON.stringify(callerId)), callerId]),
    );
    const columns = [
      [...ids.keys()],
      requests.map(({ callsPerMinute }) => callsPerMinute),
      requests.map(({ calls }) => calls),
    ];
    const rows = await this.database.write((manager) =>
      manager.query<(RateAnswer & { caller: string })[]>(TAKE, columns),
    );
    return new Map(rows.map(({ caller, ...answer }) => [ids.get(caller) as string, answer]));
  }

  async deleteDrained(): Promise<void> {
    await this.database.write((manager) => manager.query(DELETE_DRAINED));
  }
}
