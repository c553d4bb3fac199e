import { type LogEntry, LogRepository } from './log.repository';

export interface LoggedCall extends LogEntry {
  readonly time: string;
  readonly call_id: string;
  readonly caller: string;
  readonly caller_name?: string;
  readonly tool: string;
  readonly version?: number;
  readonly outcome: 'ok' | 'error' | 'cancelled' | 'refused';
  readonly duration_ms: number;
  readonly arguments: unknown;
  readonly error?: string;
  readonly output?: string;
}

export abstract class CallLogRepository extends LogRepository<LoggedCall> {}
