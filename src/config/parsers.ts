import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { attempt } from '../common/attempt';
import type { Parser } from './setting';

export const text: Parser<string> = (value) => value;

export const boolean: Parser<boolean> = (value) => {
  if (/^(true|1|yes|on)$/i.test(value)) return true;
  if (/^(false|0|no|off)$/i.test(value)) return false;
  throw new Error('expected true or false');
};

export const count: Parser<number> = (value) => {
  if (!/^0*[1-9]\d{0,14}$/.test(value)) throw new Error('expected a whole number above 0');
  return Number(value);
};

export const port: Parser<number> = (value) => {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65535) return Number(value);
  throw new Error('expected a port from 1 to 65535');
};

// Node's timers overflow, and then fire at once, a little above this.
const MAX_SECONDS = 2_000_000;

export const seconds: Parser<number> = (value) => {
  const parsed = Number(value);
  if (parsed > 0 && parsed <= MAX_SECONDS) return parsed;
  throw new Error(`expected a number of seconds above 0 and at most ${MAX_SECONDS}`);
};

/** For a lifetime, where 0 means that nothing is kept. */
export const secondsOrZero: Parser<number> = (value) => (Number(value) === 0 ? 0 : seconds(value));

const SIZE_UNITS = ['', 'k', 'm', 'g'];

export const bytes: Parser<number> = (value) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) *(?:([kmg])i?)?b?$/i.exec(value) ?? [];
  const parsed = Math.floor(Number(amount) * 1024 ** SIZE_UNITS.indexOf(unit.toLowerCase()));
  if (parsed > 0) return parsed;
  throw new Error('expected a size such as 65536, 512KiB, 8MiB or 1GiB');
};

/** The inverse of `bytes`, for messages. */
export function formatBytes(size: number): string {
  const power = [3, 2, 1].find((exponent) => size % 1024 ** exponent === 0);
  return power ? `${size / 1024 ** power} ${' KMG'[power]}iB` : `${size} bytes`;
}

export const path: Parser<string> = (value) => resolve(value.replace(/^~(?=$|\/)/, homedir));

export function oneOf<const Choice extends string>(...choices: Choice[]): Parser<Choice> {
  return (value) => {
    const choice = choices.find((candidate) => candidate === value.toLowerCase());
    if (choice === undefined) throw new Error(`expected one of ${choices.join(', ')}`);
    return choice;
  };
}

export function commaSeparated<T>(parseItem: Parser<T>): Parser<T[]> {
  return (value) =>
    value
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean)
      .map(parseItem);
}

export const jsonList: Parser<string[]> = (value) => {
  const list = attempt((): unknown => JSON.parse(value));
  if (Array.isArray(list) && list.every((item) => typeof item === 'string')) return list;
  throw new Error('expected a JSON list of strings, such as ["one", "two"]');
};

export interface HostAndPort {
  /** Lower case; an IPv6 address has no brackets. */
  readonly host: string;
  readonly port: number;
}

export const hostAndPort: Parser<HostAndPort> = (value) => {
  const [, ipv6, name, digits] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(value) ?? [];
  const host = ipv6 ?? name;
  const port = Number(digits);
  if (host && port >= 1 && port <= 65535) return { host: host.toLowerCase(), port };
  throw new Error(`expected host:port, such as wiki.internal:443, but found "${value}"`);
};

/** A host as a `Host` header names it; a port after it is allowed and ignored. */
export const hostName: Parser<string> = (value) => {
  const [, host] = /^(\*|(?:\*\.)?[\w.-]+|\[[\da-f:.]+\])(?::\d+)?$/i.exec(value) ?? [];
  if (host) return host.toLowerCase();
  throw new Error(`expected a host name such as box.example.com, but found "${value}"`);
};

/** An http(s) URL that ends in a slash, so that paths resolve beneath it. */
export const baseUrl: Parser<string> = (value) => {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username) {
    throw new Error('expected a URL such as https://example.com/box/');
  }
  return url.href.replace(/(?<!\/)\/*$/, '/');
};

export const bearerToken: Parser<string> = (value) => {
  if (/^[\x21-\x7e]+$/.test(value)) return value;
  throw new Error('expected printable ASCII with no spaces, as it travels in a header');
};
