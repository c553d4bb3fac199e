import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import pLimit from 'p-limit';
import { type Caller, may } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { isObject } from '../../common/is-object';
import { InvalidError, NotAllowedError, Refusal } from '../../common/refusals';
import { validated } from '../../http/validation';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { StoredUpload } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { NameParams, type SaveQuery, SourceDto } from '../api/uploads.dto';
import type { VersionChange } from '../lifecycle/next-version';
import { assertMayDeploy } from '../lifecycle/rights';
import { SubmissionsService } from '../lifecycle/submissions.service';
import {
  type Plan,
  type SavedUpload,
  toolNames,
  VersionsService,
} from '../lifecycle/versions.service';
import type { Upload } from '../upload';
import { allOrProblems, ApplyError } from './apply-error';
import { type ApplyDto, type ApplyResult, FileEntryDto, type UploadChange } from './apply.dto';
import { SECTION_NAMES } from './section-names';
import { SectionsService } from './sections.service';

/** Enough that one slow install holds up no other entry, and few enough to leave room for calls. */
const LOADS_AT_ONCE = 3;

interface Entry {
  readonly plan: Plan;
  readonly loaded: SavedUpload;
}

/** Makes the server match a description. All uploads are loaded first, and everything is stored in one transaction. */
@Injectable()
export class ApplyService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly submissions: SubmissionsService,
    private readonly versions: VersionsService,
    private readonly sections: SectionsService,
  ) {}

  async apply(
    caller: Caller,
    dto: ApplyDto,
    { dry_run = false, upgrade }: SaveQuery,
  ): Promise<ApplyResult> {
    if (!dto.uploads && !SECTION_NAMES.some((name) => dto[name]))
      throw new InvalidError(`Expected at least one of uploads, ${SECTION_NAMES.join(', ')}.`);
    if (dto.prune && !may(caller, 'admin'))
      throw new NotAllowedError(
        'Only an admin may prune. A key with the scope deploy cannot remove uploads.',
      );
    // Run the checks that need no load before loading anything.
    const [plans, planned] = await allOrProblems([
      forEachUpload(Object.entries(dto.uploads ?? {}), async (name, entry) => {
        const plan = await this.planFor(caller, name, entry, upgrade);
        await this.versions.checkPolicy((await plan()).next);
        return plan;
      }),
      this.sections.apply(caller, dto),
    ]);
    const entries = await forEachUpload(plans, async (_, plan) => ({
      plan,
      loaded: await this.versions.load(plan),
    }));

    if (dry_run) {
      const saved = entries.map(([, { loaded }]) => loaded);
      return { ...resultOf(saved, await this.checkTogether(caller, saved, dto), true), ...planned };
    }
    const { saved, pruned, sections } = await this.store.transactionAndCatchUp(async (tx) => ({
      ...(await this.write(caller, entries, dto, tx)),
      sections: await this.sections.apply(caller, dto, tx),
    }));
    await this.sections.propagate(sections);
    for (const each of saved) this.versions.announce(caller, each);
    for (const { name } of pruned) this.logger.log(`${actorId(caller)} removed "${name}"`);
    return { ...resultOf(saved, pruned, false), ...sections };
  }

  private async planFor(
    caller: Caller,
    name: string,
    entry: unknown,
    upgrade?: boolean,
  ): Promise<Plan> {
    validated(NameParams, { name });
    assertMayDeploy(caller, name);
    if (!isObject(entry)) throw new InvalidError('Expected an object with a source.');
    const sent =
      'code' in entry
        ? this.submissions.ofFile(validated(FileEntryDto, entry))
        : await this.submissions.ofSource(caller, name, validated(SourceDto, entry));
    // Omitted fields get their defaults. A deploy key cannot change a policy, so the stored one is kept.
    const policy = sent.policy ?? (may(caller, 'admin') ? {} : undefined);
    const submission = {
      ...sent,
      name,
      policy,
      prefix: sent.prefix ?? '',
      upgrade,
      replace: true,
      applied: true,
    };
    return async (tx) => withKnownDeclaration(await this.submissions.plan(caller, submission, tx));
  }

  private async write(
    caller: Caller,
    entries: readonly [string, Entry][],
    dto: ApplyDto,
    tx: Transaction,
  ): Promise<{ saved: SavedUpload[]; pruned: StoredUpload[] }> {
    const write = (_: string, { plan, loaded }: Entry): Promise<SavedUpload> =>
      this.versions.write(caller, plan, loaded, tx);
    const saved = (await forEachUpload(entries, write, 1)).map(([, each]) => each);
    const pruned = await this.checkTogether(caller, saved, dto, tx);
    for (const upload of pruned) {
      await this.uploads.remove(upload, tx);
      tx.audit(caller, 'upload.remove', upload.name, { version: upload.metadata.version });
    }
    return { saved, pruned };
  }

  /**
   * Checks names against the final state, so that a tool may move between uploads. Returns the
   * uploads to prune.
   */
  private async checkTogether(
    caller: Caller,
    saved: readonly SavedUpload[],
    { uploads, prune }: ApplyDto,
    tx?: Transaction,
  ): Promise<StoredUpload[]> {
    if (!uploads) return [];
    const others = (await this.uploads.list(tx)).filter(
      ({ name }) => !Object.hasOwn(uploads, name),
    );
    const isPruned = ({ metadata }: StoredUpload): boolean => Boolean(prune && metadata.applied);
    // Of two entries that clash, the one that changes is blamed, or else the later one.
    const accepted = [
      ...others.filter((each) => !isPruned(each)),
      ...saved.flatMap(({ changed, upload }) => (changed ? [] : [upload])),
    ];
    const changes = saved
      .filter(({ changed }) => changed)
      .map((each) => [each.upload.name, each] as const);
    await forEachUpload(changes, (_, each) => {
      this.versions.assertNamesFree(caller, each, accepted);
      accepted.push(each.upload);
    });
    return others.filter(isPruned);
  }
}

/** Does the work for all of them, and then throws every refusal at once. */
async function forEachUpload<Input, Output>(
  items: readonly (readonly [name: string, Input])[],
  work: (name: string, input: Input) => Output | Promise<Output>,
  atOnce = LOADS_AT_ONCE,
): Promise<[string, Output][]> {
  const outcomes = await pLimit(atOnce).map(items, async ([name, input]) => {
    try {
      return { name, output: await work(name, input) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { name, refusal: error };
    }
  });
  const refused = outcomes.filter((each) => each.refusal !== undefined);
  const problems = refused.map(({ name, refusal }) => ({ upload: name, error: refusal.message }));
  if (refused[0]) throw new ApplyError(refused[0].refusal.status, problems);
  return outcomes.map(({ name, output }) => [name, output as Output]);
}

/** An unchanged entry is not loaded again, so its remote server need not be up. */
function withKnownDeclaration(change: VersionChange): VersionChange {
  const { previous, next, upgrade } = change;
  if (!previous || upgrade || differences(previous, next).length > 0) return change;
  return { ...change, next: { ...next, declaration: previous.declaration } };
}

function differences(previous: Upload, next: Upload): UploadChange['changed'] {
  const parts = ({ code, owner, metadata }: Upload): Record<string, unknown> => ({
    source: code,
    prefix: metadata.prefix,
    policy: metadata.policy,
    owner,
  });
  const [before, after] = [parts(previous), parts(next)];
  return (['source', 'prefix', 'policy', 'owner'] as const).filter(
    (part) => !isDeepStrictEqual(before[part], after[part]),
  );
}

function changeOf(saved: SavedUpload): UploadChange {
  const { previous, upload, warnings } = saved;
  const { name, metadata, declaration } = upload;
  const changed = previous && saved.changed ? differences(previous, upload) : [];
  if (previous && saved.changed) {
    const { pins, tools } = previous.declaration ?? {};
    if (!isDeepStrictEqual(pins, declaration.pins)) changed.push('packages');
    if (JSON.stringify(tools) !== JSON.stringify(declaration.tools)) changed.push('tools');
  }
  return {
    name,
    action: !previous ? 'add' : saved.changed ? 'update' : 'none',
    version: metadata.version,
    changed,
    tools: toolNames(saved),
    warnings: [...warnings, ...(metadata.disabled ? ['It is disabled, and stays disabled.'] : [])],
  };
}

function resultOf(
  saved: readonly SavedUpload[],
  pruned: readonly StoredUpload[],
  dry_run: boolean,
): ApplyResult {
  const removals = pruned.map(({ name, metadata, declaration }): UploadChange => {
    const tools = declaration?.tools.map((tool) => tool.name) ?? [];
    return { name, action: 'remove', version: metadata.version, changed: [], tools, warnings: [] };
  });
  return { dry_run, uploads: [...saved.map(changeOf), ...removals] };
}
