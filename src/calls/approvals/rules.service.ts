import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { InvalidError, NotFoundError } from '../../common/refusals';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import {
  type ApprovalRule,
  ApprovalRulesRepository,
} from '../../storage/records/approval-rules.repository';
import { RolesRepository } from '../../storage/records/roles.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { NamedRule, RuleDto } from './approval.dto';

const CATCH_UP_WAIT_MS = 2000;

/** The approval rules. They are held in memory, as every call is checked against them. */
@Injectable()
export class RulesService implements OnApplicationBootstrap {
  all: readonly NamedRule[] = [];
  private readonly logger = new Logger('Approvals');
  private readonly reloads = new SerialTask(() =>
    this.reload().catch((error: Error) =>
      this.logger.warn(
        `Could not reload the approval rules, so the previous ones still apply. ${error.message}`,
      ),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly rules: ApprovalRulesRepository,
    private readonly roles: RolesRepository,
    private readonly catalogue: CatalogueService,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.reload();
    this.store.onChange(() => this.reloads.run());
  }

  /** Returns a promise if `all` may be missing a change that another replica has acknowledged. */
  catchUp(): Promise<void> | undefined {
    return this.store.needsCatchUp ? within(CATCH_UP_WAIT_MS, this.store.catchUp()) : undefined;
  }

  async list(): Promise<readonly NamedRule[]> {
    await this.store.catchUp();
    return this.all;
  }

  async find(name: string): Promise<NamedRule> {
    const rule = (await this.list()).find((each) => each.name === name);
    if (rule) return rule;
    throw notFound(name);
  }

  /** Resolves to whether the rule is new, once every replica applies it. */
  async set(name: string, dto: RuleDto, caller: Caller): Promise<boolean> {
    const isNew = await this.store.transaction(async (tx) => {
      await this.assertRolesExist(dto, [], tx);
      const before = await this.rules.find(name, tx);
      this.save(caller, name, { ...dto, applied: before?.applied }, tx);
      return !before;
    });
    await this.propagate();
    return isNew;
  }

  /** Calls that are already waiting keep waiting. */
  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.transaction(async (tx) => {
      if (!(await this.rules.ids(tx)).includes(name)) throw notFound(name);
      this.remove(caller, name, tx);
    });
    await this.propagate();
  }

  /** A rule for a misspelt role would match no call. `coming` lists roles that the same transaction adds. */
  async assertRolesExist(
    { roles = [] }: RuleDto,
    coming: readonly string[],
    tx?: Transaction,
  ): Promise<void> {
    const known = [...coming, ...(await this.roles.ids(tx))];
    const unknown = roles.find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new InvalidError(`roles: there is no role named "${unknown}". Add it first.`);
  }

  save(caller: Caller, name: string, rule: ApprovalRule, tx: Transaction): void {
    const { applied, ...details } = rule;
    this.rules.save(name, rule, tx);
    tx.audit(caller, 'approval-rule.set', name, { details });
  }

  remove(caller: Caller, name: string, tx: Transaction): void {
    this.rules.delete(name, tx);
    tx.audit(caller, 'approval-rule.delete', name);
  }

  /** Call after a commit. Resolves once every replica applies the change. */
  async propagate(): Promise<void> {
    await this.reloads.run();
    await this.store.waitForReplicas();
  }

  private async reload(): Promise<void> {
    const [names, understood] = [await this.rules.ids(), await this.rules.all()];
    const all = [...understood].map(([name, rule]) => ({ name, ...rule }));
    // Ignoring a rule that a manual edit has broken would let its calls run without approval.
    const damaged = [];
    for (const name of names)
      if (!understood.has(name) && (await this.rules.ids()).includes(name)) damaged.push(name);
    all.push(...damaged.map((name) => ({ name, tools: ['*'] })));
    if (isDeepStrictEqual(all, this.all)) return;
    for (const name of damaged)
      this.logger.warn(
        `The approval rule "${name}" cannot be read, so it covers every call. Set it again.`,
      );
    this.all = all;
    // Who needs `get_call` may have changed.
    this.catalogue.announce('tools');
  }
}

function notFound(name: string): NotFoundError {
  return new NotFoundError(`There is no approval rule named "${name}".`);
}
