import { Injectable } from '@nestjs/common';
import { ConflictError, NotFoundError, StaleError } from '../../common/refusals';
import { Settings } from '../../config/settings';
import { etagOf, namesEtag } from '../../http/preconditions';
import { KeysRepository, type StoredKey } from '../../storage/records/keys.repository';
import {
  type Rights,
  rightsSchema,
  RolesRepository,
  type StoredRole,
} from '../../storage/records/roles.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { Caller } from '../caller';
import { changeDetails, changedFields } from '../changed-fields';
import { RightsCache } from '../rights-cache.service';
import { resolveRights, type RightsDto } from '../rights.dto';
import type { RoleResponse } from './role.dto';

const MAX_NAMED_KEYS = 5;

/** The `If-Match` and `If-None-Match` headers. */
interface Preconditions {
  readonly ifMatch?: string;
  readonly ifNoneMatch?: string;
}

/** Named sets of rights, which keys and OAuth groups are given. */
@Injectable()
export class RolesService {
  constructor(
    private readonly store: Store,
    private readonly roles: RolesRepository,
    private readonly keys: KeysRepository,
    private readonly cache: RightsCache,
    private readonly settings: Settings,
  ) {}

  async list(): Promise<RoleResponse[]> {
    const keys = await this.issuedKeys();
    return [...(await this.roles.all())].map(([name, role]) => this.responseOf(name, role, keys));
  }

  async read(name: string): Promise<RoleResponse> {
    const role = await this.roles.find(name);
    if (!role) throw noSuchRole(name);
    return this.responseOf(name, role, await this.issuedKeys());
  }

  /** Resolves once every replica has applied the role. */
  async put(
    name: string,
    dto: RightsDto,
    caller: Caller,
    expected: Preconditions,
  ): Promise<RoleResponse> {
    const rights = resolveRights(dto, 'role');
    const keys = await this.store.transaction(async (tx) => {
      assertAsExpected(name, await this.roles.find(name, tx), expected);
      await this.save(caller, name, rights, tx);
      return this.issuedKeys(tx);
    });
    await this.cache.propagate();
    return this.responseOf(name, rights, keys);
  }

  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.transaction(async (tx) => {
      if (!(await this.roles.ids(tx)).includes(name)) throw noSuchRole(name);
      await this.assertUnused(name, tx);
      await this.remove(caller, name, tx);
    });
    await this.cache.propagate();
  }

  /** An existing role keeps its `applied` flag. */
  async save(caller: Caller, name: string, role: StoredRole, tx: Transaction): Promise<void> {
    const before = await this.roles.find(name, tx);
    const rights = rightsSchema.parse(role);
    if (before && changedFields<Rights>(before, rights).length === 0) return;
    this.roles.save(name, before ? { ...before, ...rights } : role, tx);
    const details = before ? changeDetails<Rights>(before, rights) : rights;
    tx.audit(caller, before ? 'role.update' : 'role.create', name, { details });
  }

  async remove(caller: Caller, name: string, tx: Transaction): Promise<void> {
    const before = rightsSchema.safeParse(await this.roles.find(name, tx)).data;
    this.roles.delete(name, tx);
    tx.audit(caller, 'role.delete', name, { details: { before } });
  }

  /** Refuses a role that keys have, since they would inherit the next role of that name. */
  async assertUnused(name: string, tx?: Transaction): Promise<void> {
    const holders = (await this.issuedKeys(tx)).filter(({ roles }) => roles.includes(name));
    if (holders.length === 0) return;
    const named = holders.slice(0, MAX_NAMED_KEYS).map((key) => `${key.name} (${key.id})`);
    if (holders.length > named.length) named.push(`and ${holders.length - named.length} more`);
    throw new ConflictError(
      `The role "${name}" cannot be removed while keys have it: ${named.join(', ')}. Change or revoke them first.`,
    );
  }

  groupsOf(name: string): string[] {
    return this.settings.oauth.roles.filter(({ role }) => role === name).map(({ value }) => value);
  }

  private async issuedKeys(tx?: Transaction): Promise<StoredKey[]> {
    return [...(await this.keys.all(tx)).values()].filter((key) => !key.opened_by);
  }

  private responseOf(name: string, role: Rights, keys: readonly StoredKey[]): RoleResponse {
    return {
      name,
      ...rightsSchema.parse(role),
      keys: keys.filter(({ roles }) => roles.includes(name)).map(({ id, name }) => ({ id, name })),
      groups: this.groupsOf(name),
      etag: roleEtag(role),
    };
  }
}

function roleEtag(role: Rights): string {
  return etagOf(rightsSchema.parse(role));
}

function assertAsExpected(name: string, role: Rights | undefined, expected: Preconditions): void {
  const { ifMatch, ifNoneMatch } = expected;
  const etag = role && roleEtag(role);
  if (ifNoneMatch !== undefined && namesEtag(ifNoneMatch, etag))
    throw new StaleError(`There is a role named "${name}" already.`);
  if (ifMatch !== undefined && !namesEtag(ifMatch, etag))
    throw new StaleError(
      `The role "${name}" has ${role ? 'changed' : 'been removed'} since it was read.`,
    );
}

function noSuchRole(name: string): NotFoundError {
  return new NotFoundError(`There is no role named "${name}".`);
}
