import type { Result, Tool } from '@modelcontextprotocol/server';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import type { Definitions, Kind } from '../catalogue/catalogue-key';
import { CatalogueService } from '../catalogue/catalogue.service';
import { Call, type CallClient, type CallRequest, type CallStep } from './call';
import { failureResult } from './call-failure';
import { CallRegistry } from './call-registry.service';
import { CALL_TOOL } from './discovery/call-tool.step';
import { LongTools } from './tasks/long-tools.service';

export const STEPS = Symbol('call steps');

/** The one way to run anything in the catalogue, from any transport, REST or `box.call`. */
@Injectable()
export class CallService {
  constructor(
    @Inject(STEPS) private readonly steps: readonly CallStep[],
    private readonly registry: CallRegistry,
    private readonly catalogue: CatalogueService,
    private readonly longTools: LongTools,
  ) {}

  async list<K extends Kind>(caller: Caller, kind: K): Promise<Definitions[K][]> {
    const isCompact = kind === 'tools' && caller.filter?.compact;
    if (!isCompact) await this.catalogue.upToDate();
    const listed = isCompact ? this.compactList : this.catalogue.listFor(caller, kind);
    return (
      kind === 'tools' ? [...listed, ...this.callToolsFor(caller)] : listed
    ) as Definitions[K][];
  }

  /** The definition of the tool that this caller would run now by calling this name. */
  definitionFor(caller: Caller, name: string): Tool | undefined {
    const tool = this.catalogue.findFor(caller, 'tools', name)?.definition;
    if (tool && !caller.filter?.compact) return tool;
    return this.compactList.find((each) => each.name === name) ?? tool;
  }

  start(caller: Caller, request: CallRequest, client: CallClient, parent?: Call): Call {
    const call = new Call(caller, request, client, parent);
    call.start(() => this.registry.track(call, () => this.run(call, 0)));
    return call;
  }

  /** `get_call` and `cancel_call`, for a caller who may get a call's id in place of its result. */
  private callToolsFor(caller: Caller): Tool[] {
    const { catalogue } = this;
    if (!this.longTools.hasAny(caller)) return [];
    const tools = [...catalogue.callTools.values()].map(({ definition }) => definition);
    return tools.filter(({ name }) => !catalogue.findFor(caller, 'tools', name));
  }

  private get compactList(): Tool[] {
    return [
      ...[...this.catalogue.discoveryTools.values()].map((tool) => tool.definition),
      CALL_TOOL,
    ];
  }

  private run(call: Call, index: number): Promise<Result> {
    const step = this.steps[index];
    if (step) return step.handle(call, () => this.run(call, index + 1));
    if (!call.target) throw new Error('No call step has authorised the call');
    return call.target.run(call.context).catch((error: unknown) => failureResult(call, error));
  }
}
