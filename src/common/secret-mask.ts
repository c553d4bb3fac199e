import { isExactNumber } from './exact-json';
import { isObject } from './is-object';

const MASK = '***';
/** A shorter line of a secret, or a shorter encoding of it, would match ordinary text. */
const MIN_LINE_LENGTH = 4;
const MIN_BASE64_LENGTH = 8;
/** Members of a content block that are protocol or base64, which a mask would only break. */
const VERBATIM = new Set(['type', 'mimeType', 'role', 'data', 'blob']);

/** A secret as it is, and as code commonly holds it: stripped, with other line ends, or line by line. */
function variantsOf(secret: string): string[] {
  const wholes = [secret, secret.replaceAll('\r\n', '\n')];
  const lines = secret.split(/[\r\n]+/).map((line) => line.trim());
  return [
    ...wholes.flatMap((whole) => [whole, whole.trimEnd(), whole.trim()]),
    ...lines.filter((line) => line.length >= MIN_LINE_LENGTH),
  ];
}

/** A text as it is, and as a traceback, a URL or a header would show it. */
function formsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const url = new URLSearchParams({ s: secret }).toString().slice('s='.length);
  const base64 = Buffer.from(secret).toString('base64').replace(/=+$/, '');
  return [
    secret,
    json,
    json.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
    json.replaceAll('\\"', '"'),
    json.replaceAll('\\"', '"').replaceAll("'", "\\'"),
    url,
    url.replaceAll('+', '%20'),
    ...(base64.length >= MIN_BASE64_LENGTH ? [base64] : []),
  ];
}

/** Keeps secrets from slipping out by accident. Code that holds a secret can always encode it. */
export class SecretMask {
  private readonly forms: readonly string[];

  constructor(secrets: readonly string[]) {
    // A blank secret, which older stores may hold, would match every space.
    const variants = new Set(secrets.filter((secret) => secret.trim()).flatMap(variantsOf));
    const forms = new Set([...variants].flatMap(formsOf));
    this.forms = [...forms].sort((a, b) => b.length - a.length);
  }

  /** The length of the longest text that is masked. */
  get longest(): number {
    return this.forms[0]?.length ?? 0;
  }

  text(text: string): string {
    return this.forms.reduce((masked, form) => masked.replaceAll(form, MASK), text);
  }

  /** The same for UTF-8, or text in any encoding that has ASCII. All other bytes stay as they are. */
  bytes(bytes: Buffer): Buffer {
    const masked = this.forms.reduce(
      (text, form) => text.replaceAll(Buffer.from(form).toString('latin1'), MASK),
      bytes.toString('latin1'),
    );
    return Buffer.from(masked, 'latin1');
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
    if (isExactNumber(value)) {
      const spellings = [value.rawJSON, String(Number(value.rawJSON))];
      return spellings.some((each) => this.forms.includes(each)) ? MASK : value;
    }
    const members = Object.entries(value).map(([key, member]) => {
      if (!inBlock) return [this.text(key), this.walk(member, false)];
      return [key, VERBATIM.has(key) ? member : this.walk(member, key !== '_meta')];
    });
    return Object.fromEntries(members);
  }
}
