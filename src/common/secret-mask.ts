import { isExactNumber } from './exact-json';
import { isObject } from './is-object';

const MASK = '***';
/** A shorter line of a secret, or a shorter encoding of it, would match ordinary text. */
const MIN_DERIVED_LENGTH = 8;
/** Members of a content block that are protocol or base64, which a mask would only break. */
const VERBATIM = new Set(['type', 'mimeType', 'role', 'data', 'blob']);

/** A secret as it is, and as a traceback, a URL, a header or a log that goes by lines would show it. */
function formsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const url = new URLSearchParams({ s: secret }).toString().slice('s='.length);
  const derived = [
    ...secret.split(/\r?\n/).map((line) => line.trim()),
    Buffer.from(secret).toString('base64').replace(/=+$/, ''),
  ];
  return [
    secret,
    json,
    json.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
    json.replaceAll('\\"', '"'),
    json.replaceAll('\\"', '"').replaceAll("'", "\\'"),
    url,
    url.replaceAll('+', '%20'),
    ...derived.filter((form) => form.length >= MIN_DERIVED_LENGTH),
  ];
}

/** Keeps secrets from slipping out by accident. Code that holds a secret can always encode it. */
export class SecretMask {
  private readonly forms: readonly string[];

  constructor(secrets: readonly string[]) {
    const forms = new Set(secrets.filter(Boolean).flatMap(formsOf));
    this.forms = [...forms].sort((a, b) => b.length - a.length);
  }

  /** The length of the longest text that is masked. */
  get longest(): number {
    return this.forms[0]?.length ?? 0;
  }

  text(text: string): string {
    return this.forms.reduce((masked, form) => masked.replaceAll(form, MASK), text);
  }

  /** A copy of any JSON value. */
  value<T>(value: T): T {
    return this.walk(value, false) as T;
  }

  /** The same for an MCP result, whose blocks stay well formed. */
  result<T extends object>(result: T): T {
    const members = Object.entries(result).map(([key, value]) => [
      key,
      this.walk(value, ['content', 'contents', 'messages'].includes(key)),
    ]);
    return Object.fromEntries(members) as T;
  }

  private walk(value: unknown, inBlock: boolean): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number') return this.forms.includes(String(value)) ? MASK : value;
    if (Array.isArray(value)) return value.map((item) => this.walk(item, inBlock));
    if (!isObject(value)) return value;
    if (isExactNumber(value)) return this.forms.includes(value.rawJSON) ? MASK : value;
    const members = Object.entries(value).map(([key, member]) => {
      if (!inBlock) return [this.text(key), this.walk(member, false)];
      return [key, VERBATIM.has(key) ? member : this.walk(member, key !== '_meta')];
    });
    return Object.fromEntries(members);
  }
}
