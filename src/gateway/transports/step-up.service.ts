import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import { type Caller, may } from '../../access/caller';
import { TokensService } from '../../access/oauth/tokens.service';
import { CALL_TOOL } from '../../calls/discovery/call-tool.step';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { hostsIn, hostTestFor } from '../../catalogue/tool-hosts';
import { isObject } from '../../common/is-object';
import { ChallengeException } from '../../http/exceptions';

interface ToolCall {
  readonly name: string;
  readonly args: Record<string, unknown>;
}

/** MCP's step-up authorization: a call that one further OAuth scope would allow gets a 403 that names it. */
@Injectable()
export class StepUp {
  constructor(
    private readonly tokens: TokensService,
    private readonly catalogue: CatalogueService,
  ) {}

  /**
   * Throws `ChallengeException`. It grants nothing: a call that passes is still authorised as
   * usual.
   */
  check(caller: Caller, request: IncomingMessage, body: unknown): void {
    if (!caller.claims || !isObject(body) || body.method !== 'tools/call') return;
    const call = this.callIn(caller, body.params);
    if (!call || this.allows(caller, call)) return;
    const challenge = this.tokens.stepUp(
      caller,
      request,
      (wider) => this.allows(wider, call) && !this.isExcessive(wider, call),
    );
    if (!challenge) return;
    const message = `This call needs a token with the OAuth scopes "${challenge.scope}".`;
    throw new ChallengeException(403, message, { error: 'insufficient_scope', ...challenge });
  }

  private callIn(caller: Caller, params: unknown): ToolCall | undefined {
    const call = toolCallOf(params);
    if (call?.name !== CALL_TOOL.name) return call;
    const isUpload = !caller.filter?.compact && this.catalogue.findFor(caller, 'tools', call.name);
    return isUpload ? call : toolCallOf(call.args);
  }

  private allows(caller: Caller, { name, args }: ToolCall): boolean {
    const tool = this.catalogue.findFor(caller, 'tools', name);
    if (!tool) return false;
    const mayUseHost = hostTestFor(caller, tool, name);
    if (!mayUseHost || tool.hostArgument?.globs) return true;
    return hostsIn(tool, args).every(mayUseHost);
  }

  /** An admin can call everything, so a challenge for that scope would reveal which uploads exist. */
  private isExcessive(wider: Caller, { name }: ToolCall): boolean {
    return may(wider, 'admin') && this.catalogue.findFor(wider, 'tools', name)?.scope !== 'admin';
  }
}

function toolCallOf(params: unknown): ToolCall | undefined {
  if (!isObject(params) || typeof params.name !== 'string') return undefined;
  return { name: params.name, args: isObject(params.arguments) ? params.arguments : {} };
}
