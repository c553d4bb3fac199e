import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Scope } from '../access/caller';
import type { CallContext } from '../common/call-context';
import { Refusal } from '../common/refusals';
import { toolError, ToolFailure } from '../common/tool-error';
import type { CatalogueTool, Toolset } from './catalogue.service';

type Hint = 'readOnly' | 'destructive' | 'idempotent' | 'openWorld';

interface Described<Input extends z.ZodObject> {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly scope: Scope;
  /** A hint that is not listed is published as false. */
  readonly hints: readonly Hint[];
  readonly input: Input;
  /** Arguments that are kept out of the call log. */
  readonly unlogged?: readonly string[];
}

interface Structured<
  Input extends z.ZodObject,
  Output extends z.ZodObject,
> extends Described<Input> {
  /** A list or a scalar goes under the key `result`, where FastMCP's clients look for it. */
  readonly output: Output;
  run(args: z.output<Input>, context: CallContext): Promise<z.output<Output>> | z.output<Output>;
}

export type BuiltinTool = Omit<CatalogueTool, 'toolset' | 'provider'>;

/** A tool whose result is JSON. It throws `ToolFailure` for what the model should read. */
export function builtinTool<Input extends z.ZodObject, Output extends z.ZodObject>(
  tool: Structured<Input, Output>,
): BuiltinTool {
  return {
    scope: tool.scope,
    unlogged: tool.unlogged,
    definition: { ...definitionOf(tool), outputSchema: jsonSchemaOf(tool.output, 'output') },
    call: validated(tool.input, async (args, context) => jsonResult(await tool.run(args, context))),
  };
}

/** A tool whose result is markdown, for the model to read as it stands. */
export function markdownTool<Input extends z.ZodObject>(
  tool: Described<Input> & { run(args: z.output<Input>): Promise<string> },
): BuiltinTool {
  return {
    scope: tool.scope,
    definition: definitionOf(tool),
    call: validated(tool.input, async (args) => ({
      content: [{ type: 'text', text: await tool.run(args) }],
    })),
  };
}

export function inToolset(toolset: Toolset, tools: readonly BuiltinTool[]): CatalogueTool[] {
  return tools.map((tool) => ({ ...tool, toolset, provider: `the built-in toolset ${toolset}` }));
}

export function definitionOf({
  name,
  title,
  description,
  hints,
  input,
}: Omit<Described<z.ZodObject>, 'scope'>): Tool {
  const annotations = {
    readOnlyHint: hints.includes('readOnly'),
    destructiveHint: hints.includes('destructive'),
    idempotentHint: hints.includes('idempotent'),
    openWorldHint: hints.includes('openWorld'),
  };
  return {
    name,
    title,
    description,
    annotations,
    inputSchema: jsonSchemaOf(input.strict(), 'input'),
  };
}

export function invalidArguments(error: z.ZodError): CallToolResult {
  return toolError(`Invalid arguments:\n${z.prettifyError(error)}`);
}

function jsonSchemaOf(schema: z.ZodObject, io: 'input' | 'output'): Tool['inputSchema'] {
  const { $schema, ...json } = z.toJSONSchema(schema, {
    io,
    // zod bounds every integer by what a double holds, which would only cost the model tokens.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return json as Tool['inputSchema'];
}

function validated<Input extends z.ZodObject>(
  input: Input,
  run: (args: z.output<Input>, context: CallContext) => Promise<CallToolResult>,
): BuiltinTool['call'] {
  // A misspelt argument is refused: ignoring `cdw` would run a command in the wrong directory.
  const strict = input.strict();
  return async (args, context) => {
    const parsed = strict.safeParse(args);
    if (!parsed.success) return invalidArguments(parsed.error);
    try {
      return await run(parsed.data as z.output<Input>, context);
    } catch (error) {
      if (error instanceof ToolFailure || error instanceof Refusal) return toolError(error.message);
      throw error;
    }
  };
}

/** A wrapped value is a text block of its own, and whatever stands beside it a second one. */
function jsonResult(structuredContent: Record<string, unknown>): CallToolResult {
  const { result, ...rest } = structuredContent;
  const values = result === undefined ? [] : [result];
  if (result === undefined || Object.keys(rest).length > 0) values.push(rest);
  const content = values.map((value) => ({ type: 'text' as const, text: JSON.stringify(value) }));
  return { content, structuredContent };
}
