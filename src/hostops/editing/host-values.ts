import { isIPv6 } from 'node:net';
import { ToolFailure } from '../../common/tool-error';

// ssh pastes these values, unquoted, into the shell command of any ProxyCommand or `Match exec`
// that applies (%n, %h, %r). So they may hold nothing that a shell or a program would act on.
const ALIAS = /^[\p{L}\p{N}_][\p{L}\p{N}_.:+-]{0,99}$/u;
const NAME = /^\w[\w.-]{0,252}$/;
const USER = /^[\p{L}\p{N}_](?:\\?[\p{L}\p{N}_.:@+-]){0,254}$/u;
const HOP = /^(?:ssh:\/\/)?(?:\w[\w.@+-]*@)?(?:\w[\w.+-]*|\[[\da-f:.]+\])(?::(\d+))?$/i;
const PATH = /^(?:[^\p{C}\u2028\u2029%]|%[%CdhiLlnpru]){1,900}$/u;

export function refuse(name: string, value: string, remedy: string): never {
  throw new ToolFailure(`${name} cannot be ${JSON.stringify(value)}. ${remedy}`);
}

export function checkAlias(alias: string): string {
  if (ALIAS.test(alias)) return alias;
  return refuse('alias', alias, 'Use up to 100 letters, digits and _.:+-, from a letter or digit.');
}

function isHostname(text: string): boolean {
  return NAME.test(text) || isIPv6(text);
}

export function checkHostname(hostname: string): string {
  if (isHostname(hostname)) return hostname;
  return refuse('hostname', hostname, 'Give a DNS name or an IP address, with no user or port.');
}

export function checkUser(user: string): string {
  if (USER.test(user)) return user;
  return refuse('user', user, 'Use letters, digits and _.:@+-\\, from a letter or digit.');
}

export function checkIdentityFile(path: string): string {
  if (PATH.test(path) && !path.includes('${')) return path;
  return refuse(
    'identity_file',
    path,
    'Give a path with no control character or ${variable}, and write a percent sign as %%.',
  );
}

export function checkProxyJump(jumps: string): string {
  const isHop = (hop: string): boolean => {
    const match = HOP.exec(hop);
    return match !== null && isPort(Number(match[1] ?? 22));
  };
  if (jumps.split(',').every(isHop)) return jumps;
  return refuse('proxy_jump', jumps, 'Give aliases or [user@]host[:port], separated by commas.');
}

/** A hostname that is no alias, with the port that it may name. */
export function parseTarget(target: string): { name: string; port?: number } {
  if (isHostname(target)) return { name: target };
  const [, bracketed, plain, digits] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(target) ?? [];
  const [name, port] = [bracketed ?? plain ?? '', Number(digits)];
  if (isHostname(name) && isPort(port)) return { name, port };
  return refuse('target', target, 'Give an alias, a hostname or hostname:port.');
}

function isPort(port: number): boolean {
  return port >= 1 && port <= 65535;
}
