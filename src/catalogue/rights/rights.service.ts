import { Injectable } from '@nestjs/common';
import { ADMIN, type Assignment, type Caller, may } from '../../access/caller';
import type { KeyHolder } from '../../access/keys/key-holders';
import { KeysService, noSuchKey } from '../../access/keys/keys.service';
import { combined, rightsOf, type Roles } from '../../access/rights';
import { resolveRights } from '../../access/rights.dto';
import type { RoleResponse } from '../../access/roles/role.dto';
import { RolesService } from '../../access/roles/roles.service';
import { KEY_ID_PREFIX } from '../../common/caller-ids';
import { InvalidError, NotFoundError } from '../../common/refusals';
import { Settings } from '../../config/settings';
import type { Rights } from '../../storage/records/roles.repository';
import type { CatalogueTool } from '../catalogue-entry';
import { CatalogueService } from '../catalogue.service';
import { findingsOf } from './findings';
import { mayRun, reachesHost, type Step, stepsFrom, usesHosts } from './reach';
import type {
  KeyRights,
  PreviewDto,
  RightsPreview,
  Route,
  WhoCan,
  WhoCanQuery,
} from './rights.dto';

const NEW_KEY_ID = `${KEY_ID_PREFIX}new`;

/** A role, or a key's own fields. */
interface NamedGrant {
  readonly role: string | null;
  readonly rights: Rights;
}

type RoleStep = Step & Pick<NamedGrant, 'role'>;

/** Explains who may do what, by asking the catalogue what a call would ask it, for one grant at a time. */
@Injectable()
export class RightsService {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly keys: KeysService,
    private readonly roles: RolesService,
    private readonly settings: Settings,
  ) {}

  async ofKey(id: string): Promise<KeyRights> {
    const holder = (await this.keys.holders()).get(id);
    if (!holder) throw noSuchKey();
    await this.catalogue.upToDate();
    const { caller, key } = holder;
    const grants = grantsOf(holder, await this.rolesByName());
    return { id, name: key.name, expired: hasExpired(caller), ...this.reachOf(caller, grants) };
  }

  async preview({
    key = NEW_KEY_ID,
    roles: names = [],
    ...dto
  }: PreviewDto): Promise<RightsPreview> {
    const own = { ...resolveRights(dto, 'key', names.length > 0), roles: [...new Set(names)] };
    const roles = await this.rolesByName();
    const unknown = own.roles.find((name) => !roles.has(name));
    if (unknown !== undefined) throw new InvalidError(`There is no role named "${unknown}".`);
    await this.catalogue.upToDate();
    const caller = { id: key, ...rightsOf(own, roles) };
    const grants = grantsIn(own, roles);
    const findings = grants.flatMap(({ role, rights }) =>
      findingsOf(this.catalogue, caller, rights).map((finding) => ({ ...finding, role })),
    );
    return { ...this.reachOf(caller, grants), findings };
  }

  async whoCan({ tool: name, host }: WhoCanQuery): Promise<WhoCan> {
    await this.catalogue.upToDate();
    const tool = this.catalogue.findFor(ADMIN, 'tools', name);
    if (!tool) throw new NotFoundError(`Unknown tool: ${name}`);
    if (host !== undefined && !this.touches(tool, host))
      return { tool: name, host, keys: [], roles: [], oauth_scopes: [] };

    const routesOf = (id: string, grants: readonly NamedGrant[]): Route[] =>
      this.routesTo(this.stepsOf(id, grants), name, host);
    const roles = await this.rolesByName();
    const keys = [...(await this.keys.holders()).values()]
      .filter(({ caller }) => !hasExpired(caller))
      .map((holder) => {
        const { id, name = id } = holder.caller;
        return { id, name, routes: routesOf(id, grantsOf(holder, roles)) };
      });
    const admin = routesOf(ADMIN.id, [unnarrowed(['admin'])]);
    const { issuer, rules } = this.settings.oauth;
    return {
      tool: name,
      host,
      keys: withRoutes([{ id: ADMIN.id, name: 'the admin key', routes: admin }, ...keys]),
      roles: withRoutes(
        [...roles].map(([role, rights]) => ({
          name: role,
          groups: rights.groups,
          routes: routesOf('', [{ role, rights }]),
        })),
      ),
      oauth_scopes: withRoutes(
        (issuer === undefined ? [] : rules).map(({ value, scope }) => ({
          value,
          routes: routesOf('', [unnarrowed([scope])]),
        })),
      ),
    };
  }

  private async rolesByName(): Promise<Map<string, RoleResponse>> {
    return new Map((await this.roles.list()).map((role) => [role.name, role]));
  }

  private reachOf(caller: Caller, grants: readonly NamedGrant[]): Omit<RightsPreview, 'findings'> {
    const { catalogue } = this;
    const steps = this.stepsOf(caller.id, grants);
    const tools = catalogue
      .listFor(ADMIN, 'tools')
      .map(({ name }) => ({ name, routes: this.routesTo(steps, name) }));
    return {
      roles: [...(caller.roles ?? [])],
      scopes: [...caller.scopes],
      rate_limit: caller.callsPerMinute ?? null,
      tools: withRoutes(tools).sort((a, b) => (a.name < b.name ? -1 : 1)),
      prompts: catalogue.listFor(caller, 'prompts').map(({ name }) => name),
      resources: [
        ...catalogue.listFor(caller, 'resources').map(({ uri }) => uri),
        ...catalogue.listFor(caller, 'resourceTemplates').map(({ uriTemplate }) => uriTemplate),
      ],
      deploys: grants
        .filter(({ rights }) => may(rights, 'deploy'))
        .map(({ role, rights }) => ({ role, uploads: rights.tools })),
    };
  }

  /** A runbook reaches the hosts in its own grants, whoever calls it. */
  private touches(tool: CatalogueTool, host: string): boolean {
    if (tool.origin?.grants)
      return reachesHost(this.catalogue, tool.origin, host, this.settings.limits.callDepth);
    if (usesHosts(tool)) return true;
    throw new InvalidError(
      `The tool "${tool.definition.name}" uses no SSH host. Leave the host out.`,
    );
  }

  private stepsOf(id: string, grants: readonly NamedGrant[]): RoleStep[] {
    const { callDepth } = this.settings.limits;
    return grants.flatMap(({ role, rights }) => {
      const steps = stepsFrom(this.catalogue, { id, ...combined([rights]) }, callDepth, true);
      return steps.map((step) => ({ ...step, role }));
    });
  }

  private routesTo(steps: readonly RoleStep[], name: string, host?: string): Route[] {
    const tool = this.catalogue.findFor(ADMIN, 'tools', name);
    const isOnHosts = tool !== undefined && usesHosts(tool);
    return steps
      .filter(({ caller }) => mayRun(this.catalogue, caller, name, host))
      .map(({ role, through, caller }) => ({
        role,
        through: [...through],
        hosts: isOnHosts ? hostsOf(caller) : undefined,
      }))
      .filter(({ hosts }) => hosts?.length !== 0);
  }
}

/** A console session has either an admin's rights, or an approver's, which include no tool. */
function grantsOf({ key, caller }: KeyHolder, roles: Roles): NamedGrant[] {
  if (!key.opened_by) return grantsIn(key, roles);
  return may(caller, 'admin') ? [unnarrowed(['admin'])] : [];
}

function grantsIn(key: Assignment, roles: Roles): NamedGrant[] {
  const named = key.roles.flatMap((role) => {
    const rights = roles.get(role);
    return rights ? [{ role, rights }] : [];
  });
  return [{ role: null, rights: key }, ...named];
}

function unnarrowed(scopes: Rights['scopes']): NamedGrant {
  return { role: null, rights: resolveRights({ tools: ['*'], scopes }, 'key') };
}

function hostsOf({ permissions }: Caller): string[] {
  return permissions ? [...(permissions[0]?.hosts ?? [])] : ['*'];
}

function hasExpired({ expiresAt = Infinity }: Caller): boolean {
  return expiresAt <= Date.now();
}

function withRoutes<Item extends { routes: Route[] }>(items: Item[]): Item[] {
  return items.filter(({ routes }) => routes.length > 0);
}
