import { z } from 'zod';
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
  /** Absent where it is the default. */
  readonly policy?: PolicyDto;
}

export interface Upload extends StoredUpload {
  readonly profile: Profile;
  /** Why the stored profile cannot be trusted. Such an upload is not served, and is the admin's to mend. */
  readonly damage?: string;
}

/** Names the pair. Entries written by hand have no owner. */
export function pairId({ owner, name }: Pick<StoredUpload, 'owner' | 'name'>): string {
  return sha256(JSON.stringify([owner ?? null, name])).slice(0, 32);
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
