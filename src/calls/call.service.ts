import type { Result, Tool } from '@modelcontextprotocol/server';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import type { Definitions, Kind } from '../catalogue/catalogue-key';
import { CatalogueService } from '../catalogue/catalogue.service';
import { Call, type CallClient, type CallRequest, type CallStep } from './call';
import { failureResult } from './call-failure';
import { CallRegistry } from './call-registry.service';
import { CALL_TOOL } from './discovery/call-tool.step';

export const STEPS = Symbol('call steps');

/** The one way to run anything in the catalogue, from any transport, REST or `box.call`. */
@Injectable()
export class CallService {
  constructor(
    @Inject(STEPS) private readonly steps: readonly CallStep[],
    private readonly registry: CallRegistry,
    private readonly catalogue: CatalogueService,
  ) {}

  async list<K extends Kind>(caller: Caller, kind: K): Promise<Definitions[K][]> {
    if (kind === 'tools' && caller.filter?.compact) return this.compactList as Definitions[K][];
    await this.catalogue.upToDate();
    return this.catalogue.listFor(caller, kind);
  }

  /** Of the tool that a client's call by this name would run at this moment. */
  definitionFor(caller: Caller, name: string): Tool | undefined {
    const tool = this.catalogue.findFor(caller, 'tools', name)?.definition;
    if (tool && !caller.filter?.compact) return tool;
    return this.compactList.find((each) => each.name === name) ?? tool;
  }

  start(caller: Caller, request: CallRequest, client: CallClient, parent?: Call): Call {
    const call = new Call(caller, request, client, parent);
    call.result = this.registry.track(call, () => this.run(call, 0));
    return call;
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
