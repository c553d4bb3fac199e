import type { Route } from '../../catalogue/rights/rights.dto';
import { SCOPES } from '../../common/scopes';
import type { BoxCommand } from '../box-command';
import { parseCount, parseList } from '../option-parsers';

/** What a key and a role both take. */
export interface RightsOptions extends Partial<
  Record<'tools' | 'hosts' | 'authors' | 'scopes', string[]>
> {
  readonly rateLimit?: number | 'none';
}

export function addRightsOptions(command: BoxCommand): BoxCommand {
  return command
    .option(
      '--tools <patterns>',
      'the tools that it may call, comma-separated; "*" is all',
      parseList,
    )
    .option('--scopes <scopes>', `besides call: ${SCOPES.slice(1).join(', ')}`, parseList)
    .option('--hosts <patterns>', 'the SSH hosts that it may reach; by default all', parseList)
    .option(
      '--authors <ids>',
      'the authors whose uploads it may call, besides the admin',
      parseList,
    )
    .option('--rate-limit <calls>', 'calls per minute, or "none"', parseRateLimit);
}

export function rightsBody({ tools, hosts, authors, scopes, rateLimit }: RightsOptions): object {
  return { tools, hosts, authors, scopes, rate_limit: rateLimit === 'none' ? null : rateLimit };
}

export function needsTools({ tools, scopes = [] }: RightsOptions): boolean {
  return !tools && !scopes.includes('admin') && !scopes.includes('approve');
}

/** Such as `role operator, through restart`. */
export function describeRoute({ role, through }: Route, own: string): string {
  const grant = role === null ? own : `role ${role}`;
  const runbooks = through.length > 0 ? `through ${through.join(' > ')}` : '';
  return [grant, runbooks].filter(Boolean).join(', ');
}

function parseRateLimit(text: string): number | 'none' {
  return text === 'none' ? text : parseCount(text);
}
