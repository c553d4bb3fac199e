import { access, oauth } from './access.definitions';
import { approvals } from './approvals.definitions';
import { activity, gateway, general } from './general.definitions';
import { hostops } from './hostops.definitions';
import { limits } from './limits.definitions';
import { llms } from './llms.definitions';
import { e2b, sandbox } from './sandbox.definitions';
import { storage } from './storage.definitions';
import { traces } from './traces.definitions';

/** Every setting, by group. Parsing, types and the reference in the docs all come from here. */
export const definitions = {
  general,
  access,
  oauth,
  gateway,
  storage,
  sandbox,
  e2b,
  limits,
  approvals,
  activity,
  traces,
  hostops,
  llms,
};
