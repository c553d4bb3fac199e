import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { NotFoundError } from '../../common/refusals';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import { ApprovalRulesRepository } from '../../storage/records/approval-rules.repository';
import { Store } from '../../storage/store';
import type { NamedRule, RuleDto } from './approval.dto';

const CATCH_UP_WAIT_MS = 2000;

/** The approval rules. They are held in memory, as every call is checked against them. */
@Injectable()
export class RulesService implements OnApplicationBootstrap {
  all: readonly NamedRule[] = [];
  private readonly logger = new Logger('Approvals');
  private readonly reloads = new SerialTask(() =>
    this.reload().catch((error: Error) =>
      this.logger.warn(`The approval rules stay as they were. ${error.message}`),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly rules: ApprovalRulesRepository,
    private readonly catalogue: CatalogueService,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.reload();
    this.store.onChange(() => this.reloads.run());
  }

  /** Present where `all` may lack what another replica has acknowledged. */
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

  /** Resolves once it holds on every replica, to whether it is new. */
  async set(name: string, dto: RuleDto, caller: Caller): Promise<boolean> {
    const isNew = await this.store.transactionAndCatchUp(async (tx) => {
      const before = await this.rules.find(name, tx);
      this.rules.save(name, { ...dto, applied: before?.applied }, tx);
      tx.audit(caller, 'approval-rule.set', name, { details: { ...dto } });
      return !before;
    });
    await this.store.waitForReplicas();
    return isNew;
  }

  /** Calls that wait already go on waiting. */
  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.transactionAndCatchUp(async (tx) => {
      if (!(await this.rules.ids(tx)).includes(name)) throw notFound(name);
      this.rules.delete(name, tx);
      tx.audit(caller, 'approval-rule.delete', name);
    });
    await this.store.waitForReplicas();
  }

  private async reload(): Promise<void> {
    const [names, understood] = [await this.rules.ids(), await this.rules.all()];
    const all = [...understood].map(([name, rule]) => ({ name, ...rule }));
    // Dropping a rule that was damaged by hand would let through what it was meant to hold.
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
