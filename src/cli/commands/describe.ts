import { isObject } from '../../common/is-object';
import type { UploadDetail, UploadSummary } from '../../tools/api/upload.views';
import { indented, oneLine } from '../terminal/plain-text';
import { paint } from '../terminal/style';
import { type Cell, table } from '../terminal/table';
import { localTime } from '../terminal/time';
import { parametersOf, type Schema, typesOf } from './tool-arguments';

export interface Tool {
  readonly name: string;
  readonly description?: string;
  /** Unknown while its upload is not served. */
  readonly inputSchema?: Schema;
}

const STATUS_STYLES = {
  served: 'green',
  disabled: 'dim',
  importing: 'yellow',
  failed: 'red',
} as const;

export function statusCell({ status }: UploadSummary): Cell {
  return { text: status, style: STATUS_STYLES[status] };
}

export function describeUpload(upload: UploadDetail): string {
  const each = (items: Record<string, unknown>[], key: string): string =>
    items.map((item) => String(item[key])).join(', ');
  const facts: [string, Cell][] = [
    ['Upload', upload.name],
    ['Version', upload.version],
    ['Status', statusCell(upload)],
    ['Error', upload.error ?? ''],
    ['Updated', localTime(upload.updated_at)],
    ['Owner', upload.owner ?? ''],
    ['Policy', upload.default_policy ? 'default' : 'its own'],
    ['Packages', upload.requirements.join(', ')],
    ['Resources', each(upload.resources, 'uri')],
    ['Templates', each(upload.resource_templates, 'uriTemplate')],
    ['Prompts', each(upload.prompts, 'name')],
  ];
  return table(facts.filter(([, value]) => value !== ''));
}

export function describeTool({ name, description, inputSchema = {} }: Tool): string {
  const required = [inputSchema.required].flat();
  const rows = Object.entries(parametersOf(inputSchema)).map(([parameter, schema]) => {
    const {
      enum: choices,
      default: fallback,
      description: about,
    } = isObject(schema) ? schema : ({} as Schema);
    const optional = fallback === undefined ? 'optional' : `default ${JSON.stringify(fallback)}`;
    return [
      parameter,
      (Array.isArray(choices)
        ? choices.map((choice) => JSON.stringify(choice))
        : typesOf(schema, inputSchema)
      ).join(' | ') || 'any',
      required.includes(parameter) ? 'required' : optional,
      typeof about === 'string' ? about : '',
    ];
  });
  return [paint('bold', oneLine(name)), indented(description ?? '', 2), indented(table(rows), 4)]
    .filter(Boolean)
    .join('\n');
}
