import { ToolSchema } from '@modelcontextprotocol/core';
import type { Tool } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { isObject } from '../../common/is-object';
import { LoadError } from '../../sandbox/sandbox.errors';
import { parseDefinition } from './content-definitions';
import { withValidHeaders } from './header-parameters';
import { mapValues, type Schema } from './json-schema';
import { portableSchema } from './portable-schema';

const MAX_NAME_LENGTH = 128;
const PORTABLE_NAME_LENGTH = 64;
const PORTABLE_PARAMETER = /^[\w.-]{1,64}$/;
/** Where guest/box_library/parameter_notes.py puts the `parameters` of a tool's annotations. */
const MOVED_PARAMETERS = 'mcp-box/parameters';

/** Turns what a guest listed, which is untrusted, into definitions that are safe to publish. */
export function toolDefinitions(listed: readonly unknown[]): Tool[] {
  const tools = listed.map(toolDefinition);
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name)) throw new LoadError(`The tool name "${name}" is declared twice.`);
    names.add(name);
  }
  return tools;
}

/** What is allowed, but will trouble some clients, or is not published as it was declared. */
export function toolWarnings(tool: Tool): string[] {
  return [...nameWarnings(tool), ...parameterWarnings(tool)];
}

function parameterWarnings({ name, inputSchema }: Tool): string[] {
  const names = Object.keys(inputSchema.properties ?? {})
    .filter((parameter) => !PORTABLE_PARAMETER.test(parameter))
    .map(
      (parameter) =>
        `has the parameter ${JSON.stringify(parameter)}. Claude's API refuses a whole tool list ` +
        'unless each parameter is named with 1 to 64 of A-Z, a-z, 0-9, "_", "-" and "."',
    );
  const headers = withValidHeaders(inputSchema).dropped.map(
    (header) =>
      `is published without the x-mcp-header ${JSON.stringify(header)}. It must be a header name ` +
      'that is used once, on a str, int or bool that is in no list or union',
  );
  return [...names, ...headers].map((warning) => `The tool "${name}" ${warning}.`);
}

function nameWarnings({ name }: Tool): string[] {
  const warnings = [];
  if (name.length > PORTABLE_NAME_LENGTH) {
    warnings.push(`has ${name.length} characters; many clients stop at ${PORTABLE_NAME_LENGTH}`);
  }
  if (/[^\w.-]/.test(name)) {
    warnings.push('has characters besides A-Z, a-z, 0-9, "_", "-" and "."; many clients refuse it');
  }
  return warnings.map((warning) => `The tool name "${name}" ${warning}.`);
}

function toolDefinition(listed: unknown): Tool {
  const { annotations, inputSchema, outputSchema, _meta, ...rest } = isObject(listed) ? listed : {};
  const { [MOVED_PARAMETERS]: moved, ...meta } = isObject(_meta) ? _meta : {};
  const { parameters = moved, ...hints } = isObject(annotations) ? annotations : {};
  const label = `The tool ${JSON.stringify(rest.name)}`;
  const portable = {
    ...rest,
    inputSchema: isObject(inputSchema)
      ? describeParameters(portableSchema(inputSchema, 'input'), parameters)
      : inputSchema,
    ...(isObject(outputSchema) && { outputSchema: portableSchema(outputSchema, 'output') }),
    ...(Object.keys(meta).length > 0 && { _meta: meta }),
    ...(Object.keys(hints).length > 0 && { annotations: hints }),
  };
  const tool = parseDefinition(label, ToolSchema, portable, 'name', MAX_NAME_LENGTH);
  if (tool.outputSchema) assertCompiles(tool.outputSchema, label);
  return tool;
}

/** Merges `annotations={"parameters": {name: {"description": …}}}` into the input schema. */
function describeParameters(schema: Schema, parameters: unknown): Schema {
  if (!isObject(parameters) || !isObject(schema.properties)) return schema;
  const properties = mapValues(schema.properties, (property, name) => {
    const given = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
    const description = isObject(given) ? given.description : given;
    return typeof description === 'string' && isObject(property)
      ? { ...property, description }
      : property;
  });
  return { ...schema, properties };
}

// Clients compile every output schema that they list, so a bad one would fail the whole list.
function assertCompiles(schema: Schema, label: string): void {
  try {
    new AjvJsonSchemaValidator().getValidator(schema);
  } catch (error) {
    throw new LoadError(`${label} has an output schema that is not valid: ${String(error)}`);
  }
}
