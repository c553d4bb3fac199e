import { z } from 'zod';
import { ADMIN, isIssuedId } from '../../access/caller';
import { InvalidError } from '../../common/refusals';
import { sha256 } from '../../common/sha256';
import { validated } from '../../http/validation';
import type { StoredUpload } from '../../storage/store';
import { withoutDefaults } from '../policy/policy-forms';
import { PolicyDto } from '../policy/policy.dto';

const stored = z.looseObject({
  id: z
    .string()
    .regex(/^[\da-f]{16,64}$/)
    .optional(),
  version: z.int().positive().optional(),
  saved_at: z.string().optional(),
  saved_by: z.string().optional(),
  restored_from: z.int().optional(),
  disabled: z.boolean().optional(),
  disabled_by: z.string().optional(),
  own_declaration: z.boolean().optional(),
  policy: z.unknown().optional(),
});

/** An entry's `mcp_box`: what the Box keeps about an upload besides its code. */
export interface Profile {
  /** Lasts through all versions, and ties the upload to its `/data` and its history. */
  readonly id: string;
  readonly version: number;
  readonly saved_at?: string;
  readonly saved_by?: string;
  /** The version that a rollback brought back as this one. */
  readonly restored_from?: number;
  readonly disabled?: boolean;
  readonly disabled_by?: string;
  /** It was imported under a policy, or restored, so it may differ from another upload of its code. */
  readonly own_declaration?: boolean;
  /** Absent where it is the default. */
  readonly policy?: PolicyDto;
}

export const ENABLED = { disabled: undefined, disabled_by: undefined };

export interface Upload extends StoredUpload {
  readonly profile: Profile;
  /** Why the stored profile cannot be trusted. Such an upload is not served, and is the admin's to mend. */
  readonly damage?: string;
}

export function authorOf({ owner }: Pick<StoredUpload, 'owner'>): string {
  return owner !== undefined && isIssuedId(owner) ? owner : ADMIN.id;
}

/** Names the pair of an upload's author and its name. */
export function pairId(upload: Pick<StoredUpload, 'owner' | 'name'>): string {
  return sha256(JSON.stringify([authorOf(upload), upload.name])).slice(0, 32);
}

export function withProfile(upload: StoredUpload): Upload {
  const { data, error } = stored.safeParse(upload.profile ?? {});
  const profile = {
    ...data,
    id: data?.id ?? pairId(upload),
    version: data?.version ?? 1,
    policy: undefined,
  };
  if (error)
    return { ...upload, profile, damage: `Its mcp_box is not valid: ${z.prettifyError(error)}` };
  if (data.policy === undefined) return { ...upload, profile };
  try {
    return {
      ...upload,
      profile: { ...profile, policy: withoutDefaults(validated(PolicyDto, data.policy)) },
    };
  } catch (cause) {
    if (!(cause instanceof InvalidError)) throw cause;
    return { ...upload, profile, damage: `Its policy is not valid: ${cause.message}` };
  }
}

/** Changes with the code, and with nothing else. */
export function etagOf({ code, profile }: Upload): string {
  return `"${profile.version}-${sha256(profile.id + code).slice(0, 16)}"`;
}
