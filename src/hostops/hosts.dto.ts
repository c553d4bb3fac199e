import { z } from 'zod';
import { addHostInput } from './editing/host-block';
import { offeredKeysSchema } from './editing/host-keys.service';
import { hostSchema } from './ssh/host';
import { hostCheckSchema } from './status/host-checks.service';

export const hostOverviewSchema = z.object({
  alias: z.string(),
  host: hostSchema.optional().describe('Absent if ssh cannot use the alias'),
  problem: z.string().optional().describe('Why ssh cannot use the alias'),
  check: hostCheckSchema.extend({ checked_at: z.string() }).optional(),
  checking: z.boolean(),
  file: z.string().describe('The SSH config file that declares it'),
  managed: z.boolean().describe('Whether `remove_host` can remove it'),
  definition: addHostInput
    .optional()
    .describe('The `add_host` arguments that recreate it. Absent if they would lose an option'),
});

export type HostOverview = z.output<typeof hostOverviewSchema>;
export type OfferedKeys = z.output<typeof offeredKeysSchema>;
