import { KEY_ID_PREFIX } from '../../common/caller-ids';
import type { KeyView } from './key.dto';

type Lineage = Pick<KeyView, 'id' | 'created_by' | 'opened_by'>;

/** Leaves out each console session whose key is gone, and the sessions that it opened in turn. */
export function withoutOrphans<Key extends Lineage>(keys: readonly Key[]): readonly Key[] {
  const ids = new Set(keys.map(({ id }) => id));
  const kept = keys.filter(
    ({ opened_by, created_by }) =>
      !opened_by || !created_by.startsWith(KEY_ID_PREFIX) || ids.has(created_by),
  );
  return kept.length === keys.length ? keys : withoutOrphans(kept);
}
