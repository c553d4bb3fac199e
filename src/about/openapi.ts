import { RequestMethod } from '@nestjs/common';
import { HTTP_CODE_METADATA, METHOD_METADATA, PATH_METADATA } from '@nestjs/common/constants';
import { Reflector } from '@nestjs/core';
import { targetConstructorToSchema } from 'class-validator-jsonschema';
import { z } from 'zod';
import type { Scope } from '../common/scopes';
import { VERSION } from '../common/version';
import { Access } from '../http/access.decorator';
import { Operation, type OperationDescription } from '../http/operation';
import { CHECKED } from '../http/validation';

type Dto = NonNullable<OperationDescription['query']>;
type Handler = () => unknown;

const ERROR = {
  description: 'Nothing was changed, and `error` says why.',
  content: {
    'application/json': {
      schema: {
        type: 'object',
        properties: {
          statusCode: { type: 'integer' },
          error: { type: 'string' },
          line: { type: 'integer' },
        },
        required: ['error'],
      },
    },
  },
};

/** Describes each route that has an `Operation`, from the same DTOs that check its requests. */
export function describeApi(controllers: readonly object[]): object {
  const reflector = new Reflector();
  const paths: Record<string, Record<string, object>> = {};
  for (const controller of controllers) {
    const { prototype, name } = controller as { prototype: Record<string, Handler>; name: string };
    const tag = name.replace(/Controller$/, '');
    for (const key of Object.getOwnPropertyNames(prototype)) {
      const handler = prototype[key] as Handler;
      const operation = reflector.get<OperationDescription | undefined>(Operation, handler);
      if (!operation) continue;
      const parts = [controller, handler].map(
        (target) => Reflect.getMetadata(PATH_METADATA, target) as string,
      );
      const path = `/${parts.filter((part) => part !== '/').join('/')}`.replace(/:(\w+)/g, '{$1}');
      const method =
        RequestMethod[reflector.get<RequestMethod>(METHOD_METADATA, handler)].toLowerCase();
      const status =
        reflector.get<number | undefined>(HTTP_CODE_METADATA, handler) ??
        (method === 'post' ? 201 : 200);
      const described = describeOperation(operation, status, reflector.get(Access, handler));
      (paths[path] ??= {})[method] = { operationId: `${tag}_${key}`, tags: [tag], ...described };
    }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'MCP Box', version: VERSION },
    components: {
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
      responses: { Error: ERROR },
    },
    paths,
  };
}

function describeOperation(
  { summary, params, query, body, returns, alsoStatus }: OperationDescription,
  status: number,
  scope: Scope | 'anyone',
): object {
  const success = { description: 'Done.', content: contentOf(returns) };
  return {
    summary,
    security: scope === 'anyone' ? [] : [{ key: [scope] }],
    parameters: [...parametersOf(params, 'path'), ...parametersOf(query, 'query')],
    requestBody: body && { required: body === 'code', content: requestContentOf(body) },
    responses: {
      [status]: success,
      ...(alsoStatus && { [alsoStatus]: success }),
      default: { $ref: '#/components/responses/Error' },
    },
  };
}

function schemaOf(dto: Dto): ReturnType<typeof targetConstructorToSchema> {
  return targetConstructorToSchema(dto, {
    additionalConverters: {
      [CHECKED]: ({ constraints }) => constraints[0] as Record<string, never>,
      // Other languages' regular expressions lack JavaScript's Unicode classes.
      matches: ({ constraints }) => {
        const pattern = constraints[0] as RegExp;
        return {
          type: 'string',
          ...(pattern.unicode ? { minLength: 1 } : { pattern: pattern.source }),
        };
      },
    },
  });
}

function parametersOf(dto: Dto | undefined, place: 'path' | 'query'): object[] {
  const { properties = {}, required = [] } = dto ? schemaOf(dto) : {};
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

function requestContentOf(body: NonNullable<OperationDescription['body']>): object {
  if (body === 'code')
    return { 'text/plain': { schema: { type: 'string', description: 'A Python file' } } };
  const schema =
    body === 'object' ? { type: 'object' } : { ...schemaOf(body), additionalProperties: false };
  return { 'application/json': { schema } };
}

function contentOf(returns: OperationDescription['returns']): object | undefined {
  if (returns === undefined) return undefined;
  if (typeof returns === 'string') return { [returns]: {} };
  const { $schema, ...schema } = z.toJSONSchema(returns, { io: 'input' });
  return { 'application/json': { schema } };
}
