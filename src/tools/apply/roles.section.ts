import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { RightsCache } from '../../access/rights-cache.service';
import { resolveRights, RightsDto } from '../../access/rights.dto';
import { RoleParams } from '../../access/roles/role.dto';
import { RolesService } from '../../access/roles/roles.service';
import { validated } from '../../http/validation';
import {
  type Rights,
  RolesRepository,
  type StoredRole,
} from '../../storage/records/roles.repository';
import type { Transaction } from '../../storage/transaction';
import type { Section } from './section';

@Injectable()
export class RolesSection implements Section<Rights> {
  constructor(
    private readonly repository: RolesRepository,
    private readonly roles: RolesService,
    private readonly cache: RightsCache,
  ) {}

  parse(name: string, written: unknown): Rights {
    validated(RoleParams, { name });
    return resolveRights(validated(RightsDto, written), 'role');
  }

  stored(tx?: Transaction): Promise<Map<string, StoredRole>> {
    return this.repository.all(tx);
  }

  save(caller: Caller, name: string, role: StoredRole, tx: Transaction): Promise<void> {
    return this.roles.save(caller, name, role, tx);
  }

  assertRemovable(name: string, tx?: Transaction): Promise<void> {
    return this.roles.assertUnused(name, tx);
  }

  remove(caller: Caller, name: string, tx: Transaction): Promise<void> {
    return this.roles.remove(caller, name, tx);
  }

  propagate(): Promise<void> {
    return this.cache.propagate();
  }
}
