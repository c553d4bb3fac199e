import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import type { CatalogueTool } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { coversCaller, coversTools } from '../approvals/rule-matching';
import { RulesService } from '../approvals/rules.service';
import { CALL_TOOL } from '../discovery/call-tool.step';

/**
 * Finds the tools whose calls may outlive their requests: background tools, and those under an
 * approval rule.
 */
@Injectable()
export class LongTools {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly rules: RulesService,
  ) {}

  hasAny(caller: Caller): boolean {
    return this.catalogue.offersAny(caller, this.testFor(caller));
  }

  /** Gives the `execution.taskSupport` of a name in the caller's list, or nothing where it has no tasks. */
  taskSupportFor(caller: Caller): (name: string) => 'optional' | 'required' | undefined {
    const mayTakeLong = this.testFor(caller);
    return (name) => {
      const tool = this.catalogue.findFor(caller, 'tools', name);
      if (name === CALL_TOOL.name && (caller.filter?.compact || !tool))
        return this.hasAny(caller) ? 'optional' : undefined;
      if (tool?.origin?.needsTask) return 'required';
      return tool && mayTakeLong(tool) ? 'optional' : undefined;
    };
  }

  private testFor({ roles }: Caller): (tool: CatalogueTool) => boolean {
    const rules = this.rules.all.filter((rule) => coversCaller(rule, roles));
    return ({ origin, definition }) =>
      Boolean(origin?.background) ||
      rules.some((rule) => origin?.grants || coversTools(rule, [definition.name]));
  }
}
