// What a built-in tool declares besides mcp-nest's own `@Tool` and `@ToolScopes`.
import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { applyDecorators, Catch, type RpcExceptionFilter, UseFilters } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { type Observable, throwError } from 'rxjs';
import type { HostArgumentOptions, ToolsetName } from './catalogue-entry';

/** Hands a tool's error on to the call steps. Nest's own filter would replace its message. */
@Catch()
class ToolErrorFilter implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

export const ToolsetMetadata = Reflector.createDecorator<ToolsetName | 'discovery' | 'calls'>();

/** On the controller: the name by which `MCP_BOX_TOOLSETS` turns its tools on. */
export function Toolset(name: ToolsetName | 'discovery' | 'calls'): ClassDecorator {
  return applyDecorators(ToolsetMetadata(name), UseFilters(ToolErrorFilter));
}

/** Names the argument that holds SSH hosts. They are checked against the caller's key or grant. */
export const HostArgument = Reflector.createDecorator<
  string | HostArgumentOptions,
  HostArgumentOptions
>({ transform: (options) => (typeof options === 'string' ? { name: options } : options) });

/** Keeps these arguments out of the call log. */
export const UnloggedArguments = Reflector.createDecorator<readonly string[]>();

type Hint = 'readOnly' | 'destructive' | 'idempotent' | 'openWorld';

/** A tool's `annotations`. A hint that is not listed is published as false, since two default to true. */
export function hints(...listed: Hint[]): ToolAnnotations {
  return {
    readOnlyHint: listed.includes('readOnly'),
    destructiveHint: listed.includes('destructive'),
    idempotentHint: listed.includes('idempotent'),
    openWorldHint: listed.includes('openWorld'),
  };
}
