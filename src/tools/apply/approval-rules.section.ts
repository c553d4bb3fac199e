import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { RuleDto, RuleParams } from '../../calls/approvals/approval.dto';
import { RulesService } from '../../calls/approvals/rules.service';
import { validated } from '../../http/validation';
import {
  type ApprovalRule,
  ApprovalRulesRepository,
} from '../../storage/records/approval-rules.repository';
import type { Transaction } from '../../storage/transaction';
import type { Applied, Section, Sections } from './section';

@Injectable()
export class ApprovalRulesSection implements Section<RuleDto> {
  constructor(
    private readonly repository: ApprovalRulesRepository,
    private readonly rules: RulesService,
  ) {}

  parse(name: string, written: unknown): RuleDto {
    validated(RuleParams, { name });
    return validated(RuleDto, written);
  }

  check(rule: RuleDto, { roles = {} }: Sections, tx?: Transaction): Promise<void> {
    return this.rules.assertRolesExist(rule, Object.keys(roles), tx);
  }

  stored(tx?: Transaction): Promise<Map<string, ApprovalRule>> {
    return this.repository.all(tx);
  }

  save(caller: Caller, name: string, rule: Applied<RuleDto>, tx: Transaction): void {
    this.rules.save(caller, name, rule, tx);
  }

  remove(caller: Caller, name: string, tx: Transaction): void {
    this.rules.remove(caller, name, tx);
  }

  propagate(): Promise<void> {
    return this.rules.propagate();
  }
}
