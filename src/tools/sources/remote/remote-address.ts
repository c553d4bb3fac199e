import { z } from 'zod';
import { InvalidError } from '../../../common/refusals';
import { VARIABLE_NAME } from '../../../secrets/secret.dto';
import type { SourceRequest } from '../source-request.dto';

export const remoteSource = z.object({
  kind: z.literal('remote'),
  url: z.string(),
  headers: z.record(z.string(), z.string()).optional(),
  oauth: z
    .object({ client_id: z.string(), client_secret: z.string(), scope: z.string().optional() })
    .optional(),
});

/** An MCP server that is reached over HTTP. `${NAME}` in a text stands for the secret NAME. */
export type RemoteSource = z.output<typeof remoteSource>;

export const MODERN_REVISION = '2026-07-28';
const MAX_HEADERS = 64;
const MAX_TEXT_LENGTH = 8192;
const REFERENCE = /\$\{([^}]*)\}/g;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]{1,128}$/;
export const HEADER_VALUE = /^[\t\x20-\x7e]*$/;
const OWN_HEADER =
  /^(host|connection|keep-alive|te|trailer|upgrade|expect|transfer-encoding|accept-encoding|content-(length|type|encoding)|proxy-.*|last-event-id|mcp-(session-id|protocol-version|method|name|param-.*))$/i;
const CREDENTIAL =
  /(^|[-_])(auth|authorization|authentication|cookie)$|((api|access|private|subscription)[-_]?key|token|secret|password)$/i;
const USE_A_SECRET = 'Store it as a secret, and write ${NAME} in its place.';

/** Throws `InvalidError`, whose message quotes nothing that could be a credential. */
export function parseRemoteSource(request: SourceRequest): RemoteSource {
  const { source, args, entry, headers, oauth } = request;
  if (args?.length || entry) {
    throw new InvalidError(`A remote server takes no ${entry ? 'entry' : 'args'}, only its URL.`);
  }
  const sorted = Object.entries(headers ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const names = sorted.filter((header) => !choosesModern(header)).map(([name]) => name);
  checkHeaderNames(names, Boolean(oauth));
  return {
    kind: 'remote',
    url: checkedUrl(source.trim()),
    ...(sorted.length > 0 && {
      headers: Object.fromEntries(sorted.map(([name, text]) => [name, checkedValue(name, text)])),
    }),
    ...(oauth && { oauth: checkedOAuth(oauth) }),
  };
}

/** The only value that users may give this header. It selects the revision if a server supports several. */
function choosesModern([name, value]: [string, string]): boolean {
  return name.toLowerCase() === 'mcp-protocol-version' && value === MODERN_REVISION;
}

export function wantsModern({ headers = {} }: RemoteSource): boolean {
  return Object.entries(headers).some(choosesModern);
}

function checkedUrl(written: string): string {
  const url = written.replace(/#.*/s, '');
  const [, authority = ''] = /^https?:\/\/([^/?]*)/i.exec(url) ?? [];
  if (authority.includes('@')) {
    throw new InvalidError(
      `The URL has a login in it. Send that in an Authorization header instead. ${USE_A_SECRET}`,
    );
  }
  if (authority.includes('${')) {
    throw new InvalidError("A secret may be in the URL's path or query, but not in its host.");
  }
  if (!authority || /[\s\\\p{Cc}]/u.test(url) || !URL.canParse(url) || new URL(url).port === '0') {
    throw new InvalidError('The URL is not valid. Write one such as https://example.com/mcp.');
  }
  checkReferences('The URL', url);
  return url;
}

function checkHeaderNames(names: readonly string[], hasOAuth: boolean): void {
  if (names.length > MAX_HEADERS) {
    throw new InvalidError(`A remote server is sent at most ${MAX_HEADERS} headers.`);
  }
  const seen = new Set<string>();
  for (const name of names) {
    if (!HEADER_NAME.test(name)) {
      const start = JSON.stringify(/^[\w-]{0,40}.?/su.exec(name)?.[0]);
      throw new InvalidError(
        `The header name that starts with ${start} is not valid. Write one such as X-Api-Key.`,
      );
    }
    if (OWN_HEADER.test(name)) {
      throw new InvalidError(`The Box sets the header ${name} itself. Leave it out.`);
    }
    if (seen.has(name.toLowerCase())) throw new InvalidError(`The header ${name} is given twice.`);
    seen.add(name.toLowerCase());
  }
  if (hasOAuth && seen.has('authorization')) {
    throw new InvalidError('oauth sets the Authorization header, so give only one of the two.');
  }
}

function checkedValue(name: string, written: string): string {
  const text = written.trim();
  if (!HEADER_VALUE.test(text) || text.length > MAX_TEXT_LENGTH) {
    throw new InvalidError(
      `The value of the header ${name} must be one line of at most ${MAX_TEXT_LENGTH} ASCII characters.`,
    );
  }
  checkReferences(`The header ${name}`, text);
  if (CREDENTIAL.test(name) && namesIn(text).length === 0) {
    throw new InvalidError(`The header ${name} holds a credential in plain text. ${USE_A_SECRET}`);
  }
  return text;
}

function checkedOAuth(oauth: NonNullable<SourceRequest['oauth']>): RemoteSource['oauth'] {
  const { client_id, client_secret, scope } = oauth;
  for (const [field, text = ''] of Object.entries(oauth)) {
    if (text.length > MAX_TEXT_LENGTH) {
      throw new InvalidError(`oauth.${field} has more than ${MAX_TEXT_LENGTH} characters.`);
    }
    checkReferences(`oauth.${field}`, text);
  }
  if (namesIn(client_secret).length === 0) {
    throw new InvalidError(`oauth.client_secret is in plain text. ${USE_A_SECRET}`);
  }
  return { client_id, client_secret, ...(scope && { scope }) };
}

function checkReferences(subject: string, text: string): void {
  const isUnclosed = text.replace(REFERENCE, '').includes('${');
  if (!isUnclosed && namesIn(text).every((name) => VARIABLE_NAME.test(name))) return;
  throw new InvalidError(
    `${subject} has a "\${" that names no secret. Write \${NAME}, with letters, digits and "_".`,
  );
}

export function namesIn(template: string): string[] {
  return [...template.matchAll(REFERENCE)].map(([, name = '']) => name);
}

export function secretsOf({ url, headers, oauth }: RemoteSource): string[] {
  const templates = [url, ...Object.values(headers ?? {}), ...Object.values(oauth ?? {})];
  return [...new Set(templates.flatMap(namesIn))];
}

/** A secret that was read from a file often ends in a line break, which is no part of it. */
export function fill(
  template: string,
  secrets: Readonly<Record<string, string>>,
  encode = (value: string): string => value,
): string {
  return template.replace(REFERENCE, (_, name: string) => encode(secrets[name]?.trim() ?? ''));
}

/** Replaces each value in the URL's query that looks like a key in plain text. */
export function replaceKeys(url: string, replace: (name: string, value: string) => string): string {
  return url.replace(
    /([?&])([^=&?]*)=([^&#]+)/g,
    (all, mark: string, name: string, text: string) =>
      (CREDENTIAL.test(name) || name === 'key') && !text.includes('${')
        ? `${mark}${name}=${replace(name, text)}`
        : all,
  );
}

export function shownUrl(url: string): string {
  return replaceKeys(url, () => '***');
}

export function urlWarnings(url: string): string[] {
  return shownUrl(url) === url
    ? []
    : [`The URL seems to hold a key in plain text. ${USE_A_SECRET}`];
}
