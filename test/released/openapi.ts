import { mapValues, normalise, resolve, type Schema } from './schema';

export interface Route {
  /** `key` where one is needed, and its scopes. */
  needs: string[];
  /** An object whose fields are the parameters, such as `query limit`. */
  parameters: Schema;
  bodyRequired: boolean;
  /** By media type. */
  body: Record<string, Schema>;
  /** By status, and then by media type. */
  responses: Record<string, Record<string, Schema>>;
}

const METHODS = ['get', 'put', 'post', 'delete', 'patch', 'head', 'options'];

/** The routes of an OpenAPI 3.0 or 3.1 document, under names such as `GET /api/v1/tools/{}`. */
export function routesOf(document: Schema): Record<string, Route> {
  const routes = Object.entries<Schema>(document.paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => [
      `${method.toUpperCase()} ${path.replace(/\{\w+\}/g, '{}').replace(/(.)\/$/, '$1')}`,
      routeOf(path, item, item[method], document),
    ]),
  );
  return Object.fromEntries(routes.sort(([a], [b]) => (a < b ? -1 : 1)));
}

function routeOf(path: string, item: Schema, operation: Schema, document: Schema): Route {
  const contentOf = (holder: Schema) =>
    mapValues<Schema, Schema>(resolve(holder, document).content, ({ schema = {} }) =>
      normalise(schema, document),
    );
  // A request holds the place of a path parameter, and not its name.
  const places = path.match(/(?<=\{)\w+/g) ?? ([] as string[]);
  const parameters = [...(item.parameters ?? []), ...(operation.parameters ?? [])]
    .map((parameter) => resolve(parameter, document))
    .map(({ in: place, name, required, schema = {} }) => ({
      name: `${place} ${place === 'path' ? places.indexOf(name) + 1 : name}`,
      required,
      schema,
    }));
  const { requestBody = {}, security = document.security ?? [] } = operation;
  const body = contentOf(requestBody);
  const [requirement = {}] = security;
  return {
    needs: Object.values<string[]>(requirement).flatMap((scopes) => ['key', ...scopes]),
    parameters: normalise(
      {
        type: 'object',
        properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
        required: parameters.filter(({ required }) => required).map(({ name }) => name),
      },
      document,
    ),
    bodyRequired:
      resolve(requestBody, document).required === true ||
      Object.values(body).some(({ required }) => required),
    body,
    responses: mapValues(operation.responses, contentOf),
  };
}
