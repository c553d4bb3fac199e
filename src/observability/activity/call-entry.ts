import { actorId } from '../../common/caller-ids';
import { isExactNumber } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { SecretMask } from '../../common/secret-mask';
import { shortenError } from '../../common/shorten-error';
import type { CallEntry } from '../../storage/logs/call-log.repository';
import { newEntryId } from '../../storage/logs/entry-id';
import type { FinishedCall } from './finished-call';

const MASK = '***';
const SECRET_NAME =
  /pass(word|wd|phrase)|^(pass|pwd|pin)$|secret|token$|(api|access|private)[_-]?key|authorization|credential|cookie/i;
/** The Box's own keys, and the password in a URL. */
const SECRET_TEXT = /\bbox_[\w-]{43}|(?<=:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)/g;
const MAX_TEXT = 2000;
/** How far to read past the truncation point, so that a secret which spans it is still masked. */
const MAX_SCANNED = 40_000;
const MAX_NAME = 128;
const MAX_ARGUMENT_CHARACTERS = 4000;
const MAX_DEPTH = 8;
const MIN_ECHOED_LENGTH = 4;
const MAX_DOUBLE_DIGITS = 15;

/** One entry's texts and arguments: masked first, and then cut to a bounded size. */
class Redaction {
  private room = MAX_ARGUMENT_CHARACTERS;
  /** The values of arguments whose names suggest a secret. An error may repeat them. */
  private readonly hidden: string[] = [];

  constructor(private readonly mask: SecretMask | undefined) {}

  text(text: string, limit: number): string {
    const masked = this.masked(text.slice(0, MAX_SCANNED));
    const isCut = masked.length > limit || text.length > MAX_SCANNED;
    // A slice would keep the whole text in memory for as long as the entry waits for the store.
    return isCut ? structuredClone(`${masked.slice(0, limit)}…`) : masked;
  }

  /** For what the tool said, which may repeat a secret argument. */
  echo(text: string, limit: number): string {
    if (this.hidden.length === 0) return this.text(text, limit);
    return this.text(new SecretMask(this.hidden).text(text.slice(0, MAX_SCANNED + 1)), limit);
  }

  /** An error's cause is at its end, so this cuts the middle. */
  error(text: string): string {
    const scanned = shortenError(text, 2 * MAX_SCANNED);
    const masked = this.masked(new SecretMask(this.hidden).text(scanned));
    return structuredClone(shortenError(masked, MAX_TEXT));
  }

  value(value: unknown, depth: number, unlogged: readonly string[] = []): unknown {
    if (typeof value === 'string')
      return this.counted(value, Math.min(MAX_TEXT, Math.max(0, this.room)));
    this.room -= 8;
    if (isExactNumber(value)) {
      const { rawJSON } = value;
      const fitsDouble = rawJSON.length <= MAX_DOUBLE_DIGITS && Number.isFinite(Number(rawJSON));
      return this.value(fitsDouble ? Number(rawJSON) : rawJSON, depth);
    }
    if (typeof value !== 'object' || value === null) {
      return this.mask && typeof value === 'number' ? this.mask.value(value) : value;
    }
    if (depth > MAX_DEPTH) return '…';
    if (Array.isArray(value)) {
      const items = [];
      for (const item of value) {
        if (this.room <= 0) return [...items, '…'];
        items.push(this.value(item, depth + 1));
      }
      return items;
    }
    const members: [string, unknown][] = [];
    for (const [key, member] of Object.entries(isObject(value) ? value : {})) {
      const isSecret = member !== null && (unlogged.includes(key) || SECRET_NAME.test(key));
      if (isSecret) this.hide(member);
      if (this.room <= 0) continue;
      members.push([this.counted(key, MAX_NAME), isSecret ? MASK : this.value(member, depth + 1)]);
    }
    return Object.fromEntries(members);
  }

  private masked(text: string): string {
    return (this.mask?.text(text) ?? text).replace(SECRET_TEXT, MASK);
  }

  private hide(value: unknown): void {
    const isEchoable =
      typeof value === 'string' && value.length >= MIN_ECHOED_LENGTH && value.length <= MAX_TEXT;
    if (isEchoable && this.hidden.length < MAX_DEPTH) this.hidden.push(value);
  }

  private counted(text: string, limit: number): string {
    const kept = this.text(text, limit);
    this.room -= kept.length + 4;
    return kept;
  }
}

export function loggedArguments(
  args: unknown,
  mask: SecretMask | undefined,
  unlogged?: readonly string[],
): unknown {
  return new Redaction(mask).value(args, 0, unlogged);
}

/** Only such passwords are masked. Other characters could hide shell code from the approver. */
const PLAIN_PASSWORD = /^[\w.~%+=-]+$/;
/**
 * Matches names such as `secret_name`, whose values identify a secret and are not secret
 * themselves.
 */
const REFERENCE_NAME = /(^|[_-])(name|arn|path|file)s?$|[a-z](Name|Arn|Path|File)s?$/;

/** Masks without truncating, since an approver must see everything that a call will do. */
export function withoutSecrets(
  args: Record<string, unknown>,
  mask: SecretMask | undefined,
): Record<string, unknown> {
  const masked = (value: unknown, isSecret = false): unknown => {
    const isNumber = typeof value === 'number' || isExactNumber(value);
    if (isSecret && (isNumber || typeof value === 'string')) return MASK;
    if (typeof value === 'string') {
      return (mask?.text(value) ?? value).replace(SECRET_TEXT, (found) =>
        PLAIN_PASSWORD.test(found) ? MASK : found,
      );
    }
    if (Array.isArray(value)) return value.map((item) => masked(item, isSecret));
    if (!isObject(value) || isNumber) return mask ? mask.value(value) : value;
    return Object.fromEntries(
      Object.entries(value).map(([name, member]) => [
        name,
        masked(member, (isSecret || SECRET_NAME.test(name)) && !REFERENCE_NAME.test(name)),
      ]),
    );
  };
  return masked(args) as Record<string, unknown>;
}

/** Results are never kept: they are the caller's data, and may be large. */
export function callEntryOf(call: FinishedCall, mask: SecretMask | undefined): CallEntry {
  const { source, output, outcome, error, durationMs, endedAt } = call;
  const redaction = new Redaction(mask);
  const args = redaction.value(call.args, 0, source?.unlogged);
  return {
    id: newEntryId(),
    time: new Date(endedAt - durationMs).toISOString(),
    call_id: call.id,
    parent_id: call.parentId,
    caller: actorId(call.caller),
    caller_name: call.caller.name,
    tool: source ? call.name : redaction.text(call.name, MAX_NAME),
    upload: source?.origin?.upload,
    version: source?.origin?.version,
    outcome,
    duration_ms: Math.round(durationMs * 100) / 100,
    arguments: args,
    error: error === undefined ? undefined : redaction.error(error),
    output: output.text === '' ? undefined : redaction.echo(output.text, MAX_SCANNED),
  };
}
