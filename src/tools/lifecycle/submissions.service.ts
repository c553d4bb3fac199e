import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { type Caller, may } from '../../access/caller';
import { InvalidError, NotAllowedError } from '../../common/refusals';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { validated } from '../../http/validation';
import type { Transaction } from '../../storage/transaction';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { PolicyDto, withoutDefaults } from '../policy/policy.dto';
import type { SourceRequest } from '../sources/source-request.dto';
import { SourcesService } from '../sources/sources.service';
import { placeholderCode } from '../sources/stored-source';
import { type Upload, withCheckedPolicy } from '../upload';
import {
  assertMaySubmit,
  inheritedMetadata,
  nextMetadata,
  nextOwner,
  type Submission,
  type VersionChange,
} from './next-version';
import { assertMayDeploy } from './rights';

type Options = Pick<Submission, 'prefix' | 'policy'>;
type Contents = Options & Pick<Submission, 'code' | 'source'>;

/** Turns a caller's request into the upload's next version, or refuses it. */
@Injectable()
export class SubmissionsService {
  constructor(
    private readonly uploads: UploadsRepository,
    private readonly sources: SourcesService,
    private readonly settings: Settings,
  ) {}

  /** For code that came inside JSON. */
  ofFile({ code, ...options }: Options & { readonly code: string }): Contents {
    const { limits } = this.settings;
    if (Buffer.byteLength(code) <= limits.uploadBytes) return { code, ...checked(options) };
    throw new InvalidError(`The upload is too large (${quoteLimit(limits, 'uploadBytes')}).`);
  }

  async ofSource(
    caller: Caller,
    name: string,
    request: SourceRequest & Options,
  ): Promise<Contents> {
    assertMayDeploy(caller, name);
    const source = await this.sources.resolve(request);
    return { code: placeholderCode(source), source, ...checked(request) };
  }

  /** What an upgrade starts from. */
  async ofStored(upload: Upload): Promise<Contents> {
    const { source, kind } = this.sources.of(upload);
    const fetched = await kind.refetch?.(source);
    if (!fetched || fetched === source)
      return { code: upload.code, source: upload.metadata.source };
    return { code: placeholderCode(fetched), source: fetched };
  }

  /** The next version has no declaration yet. */
  async plan(caller: Caller, submission: Submission, tx?: Transaction): Promise<VersionChange> {
    const { name, code, source, upgrade, fresh } = submission;
    const found = await this.uploads.find(name, tx);
    const previous = found && withCheckedPolicy(found);
    assertMaySubmit(caller, submission, previous);
    const entry = { name, code, owner: nextOwner(caller, name, previous) };
    const removed = previous || fresh ? undefined : await this.uploads.findRemoved(entry, tx);
    const base = previous?.metadata ?? inheritedMetadata(caller, removed);
    const { source: parsed, kind } = this.sources.of({ code, metadata: { source } });
    const policy = withSecrets(submission.policy ?? base.policy, kind.secrets?.(parsed));
    const prefix = (submission.prefix ?? previous?.metadata.prefix) || undefined;
    const applied = previous ? base.applied : submission.applied;
    const metadata = nextMetadata(caller, { ...base, policy, applied }, { source, prefix });
    const change = { previous, next: { ...entry, metadata }, upgrade };
    if (!may(caller, 'admin')) this.assertNeedsNoAdmin(change);
    return change;
  }

  /** A deploy key may repeat what an admin has set, so that both can apply the same file. */
  private assertNeedsNoAdmin({ previous, next, upgrade }: VersionChange): void {
    const isSameSource =
      next.code === previous?.code && next.metadata.prefix === previous.metadata.prefix;
    const needsAdmin = (upload?: Upload): boolean =>
      upload !== undefined && this.sources.of(upload).kind.needsAdmin === true;
    if ((upgrade || !isSameSource) && [previous, next].some(needsAdmin))
      throw new NotAllowedError('Only an admin may add, change or replace a remote server.');
    if (!isDeepStrictEqual(next.metadata.policy, previous?.metadata.policy))
      throw new NotAllowedError("Only an admin may set or change an upload's policy.");
  }
}

function checked({ prefix, policy }: Options): Options {
  return { prefix, policy: policy && validated(PolicyDto, policy) };
}

/** Adds the secrets that the source names. */
function withSecrets(
  policy: PolicyDto | undefined,
  names: readonly string[] = [],
): PolicyDto | undefined {
  return withoutDefaults({
    ...policy,
    secrets: [...new Set([...(policy?.secrets ?? []), ...names])],
  });
}
