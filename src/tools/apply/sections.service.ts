import { Injectable, type Type } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { type Caller, may } from '../../access/caller';
import { changedFields } from '../../access/changed-fields';
import { isObject } from '../../common/is-object';
import { InvalidError, NotAllowedError, Refusal } from '../../common/refusals';
import type { Transaction } from '../../storage/transaction';
import { ApplyError } from './apply-error';
import type { ApplyDto, EntryChange, SectionChanges } from './apply.dto';
import { ApprovalRulesSection } from './approval-rules.section';
import { RolesSection } from './roles.section';
import type { Applied, Section } from './section';
import { SECTION_NAMES, SECTION_NOUNS, type SectionName } from './section-names';

export const SECTIONS: Record<SectionName, Type<Section>> = {
  roles: RolesSection,
  approval_rules: ApprovalRulesSection,
};

interface PlannedChange extends EntryChange {
  /** Absent from a removal. */
  readonly entry?: Applied<object>;
}

/** Applies the sections other than `uploads`. One that the file leaves out is left alone, and never pruned. */
@Injectable()
export class SectionsService {
  constructor(private readonly modules: ModuleRef) {}

  /** Throws `ApplyError`. Given a transaction, it also writes the changes. */
  async apply(caller: Caller, dto: ApplyDto, tx?: Transaction): Promise<SectionChanges> {
    const result: SectionChanges = {};
    const refusals: ApplyError[] = [];
    for (const name of SECTION_NAMES.filter((each) => dto[each])) {
      const changes = await this.plan(caller, name, dto, refusals, tx);
      if (tx) await this.write(caller, name, changes, tx);
      result[name] = changes.map(({ name, action, changed }) => ({ name, action, changed }));
    }
    const problems = refusals.flatMap(({ details }) => details.problems);
    if (refusals[0]) throw new ApplyError(refusals[0].status, problems);
    return result;
  }

  async propagate(changes: SectionChanges): Promise<void> {
    const changed = SECTION_NAMES.filter((name) =>
      changes[name]?.some(({ action }) => action !== 'none'),
    );
    await Promise.all(changed.map((name) => this.section(name).propagate()));
  }

  private async plan(
    caller: Caller,
    section: SectionName,
    dto: ApplyDto,
    refusals: ApplyError[],
    tx?: Transaction,
  ): Promise<PlannedChange[]> {
    const { [section]: written = {}, prune } = dto;
    const stored = await this.section(section).stored(tx);
    const pruned = [...stored.keys()].filter(
      (name) => prune && stored.get(name)?.applied && !Object.hasOwn(written, name),
    );
    const changes: PlannedChange[] = [];
    for (const name of [...Object.keys(written), ...pruned]) {
      try {
        if (pruned.includes(name)) {
          await this.section(section).assertRemovable?.(name, tx);
          changes.push({ name, action: 'remove', changed: [] });
        } else {
          const change = this.changeOf(caller, section, name, written[name], stored.get(name));
          if (change.entry) await this.section(section).check?.(change.entry, dto, tx);
          changes.push(change);
        }
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusals.push(new ApplyError(error.status, [{ section, name, error: error.message }]));
      }
    }
    return changes;
  }

  private changeOf(
    caller: Caller,
    section: SectionName,
    name: string,
    written: unknown,
    before?: Applied<object>,
  ): PlannedChange {
    const noun = SECTION_NOUNS[section];
    if (!isObject(written))
      throw new InvalidError(`Expected the fields of the ${noun}, such as { tools: [restart] }.`);
    const entry = this.section(section).parse(name, written);
    const changed = before ? changedFields<object>(before, entry) : [];
    if (before && changed.length === 0) return { name, action: 'none', changed };
    if (!may(caller, 'admin')) {
      throw new NotAllowedError(
        `Only an admin may add or change ${noun}s. With this key, the file may only repeat what is stored.`,
      );
    }
    if (!before) return { name, action: 'add', changed, entry: { ...entry, applied: true } };
    return { name, action: 'update', changed, entry: { ...entry, applied: before.applied } };
  }

  private async write(
    caller: Caller,
    section: SectionName,
    changes: readonly PlannedChange[],
    tx: Transaction,
  ): Promise<void> {
    for (const { name, action, entry } of changes) {
      if (entry) await this.section(section).save(caller, name, entry, tx);
      else if (action === 'remove') await this.section(section).remove(caller, name, tx);
    }
  }

  private section(name: SectionName): Section {
    return this.modules.get(SECTIONS[name]);
  }
}
