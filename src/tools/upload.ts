import type { Origin } from '../catalogue/catalogue-entry';
import { InvalidError } from '../common/refusals';
import { sha256 } from '../common/sha256';
import { validated } from '../http/validation';
import { authorOf, type StoredUpload } from '../storage/uploads/stored-upload';
import { isPrivileged, PolicyDto, withoutDefaults } from './policy/policy.dto';

/** A stored upload whose policy has been checked. */
export type Upload = StoredUpload<PolicyDto>;

export const ENABLED = { disabled: undefined, disabled_by: undefined };

/** A policy that is not valid, as after a hand edit, is left out and counts as damage. */
export function withCheckedPolicy(upload: StoredUpload): Upload {
  const metadata = { ...upload.metadata, policy: undefined };
  if (upload.metadata.policy === undefined) return { ...upload, metadata };
  try {
    const policy = withoutDefaults(validated(PolicyDto, upload.metadata.policy));
    return { ...upload, metadata: { ...metadata, policy } };
  } catch (cause) {
    if (!(cause instanceof InvalidError)) throw cause;
    return { ...upload, metadata, damage: `Its policy is not valid: ${cause.message}` };
  }
}

/** Callers without a key see only single Python files whose policy grants no extra access. */
export function needsKey({ metadata: { source, policy } }: Upload): boolean {
  return source !== undefined || isPrivileged(policy);
}

export function originOf(upload: Upload): Origin {
  const { name, code, metadata } = upload;
  const { id, version, policy } = metadata;
  return {
    upload: name,
    author: authorOf(upload),
    version,
    needsKey: needsKey(upload),
    // Different packages mean a different version number, so they change the digest too.
    digest: sha256(JSON.stringify([id, version, policy]) + code),
    background: Boolean(policy?.background),
    needsTask: policy?.background === 'task',
  };
}

/** Changes with the code, and with nothing else. */
export function etagOf({ code, metadata }: Upload): string {
  return `"${metadata.version}-${sha256(metadata.id + code).slice(0, 16)}"`;
}
