import { setMaxListeners } from 'node:events';
import type { CallToolResult, Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { withPlainNumbers } from '../common/exact-json';
import { Refusal } from '../common/refusals';
import { toolError, ToolFailure } from '../common/tool-error';
import type { CallContext } from './call-context';
import type { CatalogueTool } from './catalogue-entry';

/** The options of a `@Tool`, whose schemas are zod objects here. */
export interface BuiltinToolOptions {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly annotations?: ToolAnnotations;
  readonly parameters: z.ZodObject;
  /** Absent where the tool returns text. A list or a scalar goes under `result`, as on FastMCP. */
  readonly outputSchema?: z.ZodObject;
}

/** What a tool returns to pass a result on as it is. */
export class WholeResult {
  constructor(readonly result: CallToolResult) {}
}

export function definitionOf(options: BuiltinToolOptions): Tool {
  const { name, title, description, annotations, parameters, outputSchema } = options;
  return {
    name,
    title,
    description,
    annotations,
    inputSchema: jsonSchemaOf(parameters.strict(), 'input'),
    ...(outputSchema && { outputSchema: jsonSchemaOf(outputSchema, 'output') }),
  };
}

/** Validates the arguments, and turns what the method returns or throws into a result. */
export function handlerOf(
  { parameters }: BuiltinToolOptions,
  method: (args: object, context: CallContext) => Promise<unknown>,
): CatalogueTool['call'] {
  // A misspelt argument is refused: ignoring `cdw` would run a command in the wrong directory.
  const strict = parameters.strict();
  return async (args, context) => {
    const { data, error } = strict.safeParse(withPlainNumbers(args));
    if (error) return invalidArguments(error);
    // Each process that the tool starts listens to it.
    setMaxListeners(0, context.signal);
    try {
      const value = await method(data, context);
      if (value instanceof WholeResult) return value.result;
      if (typeof value === 'string') return { content: [{ type: 'text', text: value }] };
      return jsonResult(value as Record<string, unknown>);
    } catch (error) {
      if (error instanceof ToolFailure || error instanceof Refusal) return toolError(error.message);
      throw error;
    }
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

/** A wrapped value becomes one text block, and any other fields a second one. */
function jsonResult(structuredContent: Record<string, unknown>): CallToolResult {
  const { result, ...rest } = structuredContent;
  const values = result === undefined ? [] : [result];
  if (result === undefined || Object.keys(rest).length > 0) values.push(rest);
  const content = values.map((value) => ({ type: 'text' as const, text: JSON.stringify(value) }));
  return { content, structuredContent };
}
