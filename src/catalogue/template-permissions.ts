import {
  type CompleteRequestParams,
  type CompleteResult,
  UriTemplate,
} from '@modelcontextprotocol/server';
import type { NameTest } from '../access/permissions';
import { isUriNamedBy } from '../access/uri-patterns';
import { isNamedBy, matchesWildcard } from '../common/wildcard';
import type { CatalogueContent } from './catalogue-entry';
import { fitOf, shapeOf } from './uri-template';

/** Whether the pattern may match some URI of a template of this shape. */
function overlaps(pattern: string, shape: string): boolean {
  const [patternParts, shapeParts] = [pattern.split(/[*?]/), shape.split('{}')];
  if (patternParts.length === 1) return fitOf(shape, pattern) !== undefined;
  const [start = '', head = ''] = [patternParts[0], shapeParts[0]];
  const [end = '', tail = ''] = [patternParts.at(-1), shapeParts.at(-1)];
  return (
    (start.startsWith(head) || head.startsWith(start)) && (end.endsWith(tail) || tail.endsWith(end))
  );
}

/** Decides whether a template is listed. A pattern for tools, such as `*_report`, lists none. */
export function namesSomeOf(patterns: readonly string[], shape: string): boolean {
  const isForPart = (pattern: string): boolean =>
    !pattern.startsWith('!') && pattern.includes(':') && overlaps(pattern, shape);
  return isNamedBy(patterns.some(isForPart) ? ['*', ...patterns] : patterns, shape);
}

export function namesAllOf(patterns: readonly string[], shape: string): boolean {
  return (
    patterns.some((pattern) => !pattern.startsWith('!') && matchesWildcard(pattern, shape)) &&
    !patterns.some((pattern) => pattern.startsWith('!') && overlaps(pattern.slice(1), shape))
  );
}

/** Whether these values of a template's variables lead to something that the patterns name. */
export function namesExpansion(
  patterns: readonly string[],
  template: string,
  values: Readonly<Record<string, string>>,
): boolean {
  const expanded = template.replace(/\{[^{}]*\}/g, (text) => {
    const expression = new UriTemplate(text);
    const isOptional = /^\{[?&]/.test(text);
    const isKnown = expression.variableNames.every((name) => Object.hasOwn(values, name));
    return isOptional || isKnown ? expression.expand(values) : text;
  });
  return UriTemplate.isTemplate(expanded)
    ? namesSomeOf(patterns, shapeOf(expanded))
    : isUriNamedBy(patterns, expanded);
}

/** A completion reveals a resource's name, so callers get only completions for resources they may read. */
export function readableCompletions(
  result: CompleteResult,
  { ref, argument, context }: Omit<CompleteRequestParams, '_meta'>,
  { declared }: CatalogueContent,
  mayRead: (name: string, test: NameTest) => boolean,
): CompleteResult {
  if (ref.type === 'ref/prompt') return result;
  const shape = shapeOf(ref.uri);
  // Use the declared template. Otherwise a client could rename the variables to change what is checked.
  const templates = (declared.resourceTemplates ?? [])
    .map(({ uriTemplate }) => uriTemplate)
    .filter((template) => shapeOf(template) === shape);
  if (mayRead(shape, (patterns) => namesAllOf(patterns, templates.length > 0 ? shape : '{}'))) {
    return result;
  }
  const completed = templates.filter((template) =>
    new UriTemplate(template).variableNames.includes(argument.name),
  );
  const values = result.completion.values.filter((value) => {
    const known = { ...context?.arguments, [argument.name]: value };
    return completed.some((template) =>
      mayRead(template, (patterns) => namesExpansion(patterns, template, known)),
    );
  });
  return { ...result, completion: { values } };
}
