import type { Host } from '../../../hostops/ssh/host';
import { callForData } from '../lib/api';

export type ListedHost = Host & { status: 'available' | 'unavailable' | 'unknown' };

interface Listing {
  hosts: ListedHost[];
  skipped?: { alias: string; reason: string }[];
}

export function listHosts(options: { refresh?: boolean } = {}): Promise<Listing> {
  return callForData('list_hosts', options);
}
