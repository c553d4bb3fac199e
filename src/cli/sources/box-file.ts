import { isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { isObject } from '../../common/is-object';
import { decodeBytes } from '../../common/text';
import { SECTION_NAMES, type SectionName } from '../../tools/apply/section-names';

const SECTIONS = ['uploads', ...SECTION_NAMES];
const UPLOAD_FIELDS = ['source', 'args', 'entry', 'prefix', 'policy', 'headers', 'oauth'];
/** Fields in which a number or a boolean is kept as written, such as `3.10` or `007`. */
const TEXT_FIELDS = [
  'args',
  'env',
  'headers',
  'oauth',
  'prefix',
  'entry',
  'tools',
  'hosts',
  'authors',
  'roles',
  'exempt_roles',
];

export interface UploadEntry {
  readonly source: string;
  readonly [field: string]: unknown;
}

/** A `box.yaml`. Its errors start with the file and the line. */
export class BoxFile {
  readonly uploads = new Map<string, UploadEntry>();
  /** The sections that it has, with their entries as they are written. */
  readonly sections: Partial<Record<SectionName | 'uploads', Record<string, unknown>>> = {};
  private readonly lines = new LineCounter();
  private readonly document;

  constructor(
    private readonly file: string,
    bytes: Buffer,
  ) {
    const text = decodeBytes(bytes).replace(/\r\n?/g, '\n');
    this.document = parseDocument(text, {
      lineCounter: this.lines,
      merge: true,
      stringKeys: true,
      prettyErrors: false,
    });
    const [error] = this.document.errors;
    if (error) throw new Error(this.at(error.pos[0], `${error.message}.`));
    this.keepWrittenText();
    const contents = this.contents();
    // A file that has lost its contents must not prune every upload.
    if (!isObject(contents) || !SECTIONS.some((name) => Object.hasOwn(contents, name))) {
      const [key] = isObject(contents) ? Object.keys(contents) : [];
      throw new Error(
        this.message(
          key === undefined ? [] : [key],
          `Expected "uploads:", with the uploads by name under it. The sections are ${SECTIONS.join(', ')}.`,
        ),
      );
    }
    this.checkFields([], contents, SECTIONS);
    for (const section of ['uploads', ...SECTION_NAMES] as const) {
      if (Object.hasOwn(contents, section))
        this.sections[section] = this.readSection(section, contents[section] ?? {});
    }
    for (const [name, entry] of Object.entries(this.sections.uploads ?? {}))
      this.uploads.set(name, this.readUpload(name, entry));
  }

  /** Locates an entry's problem at the field that its message starts with, or else at the entry. */
  problem(name: string, error: string, section = 'uploads'): string {
    const start = [section, name];
    const [, field, inner] =
      /^(?:There is no field "|each value in )?(\w+)(?:: (?:There is no field "([^"]+)"|(\w+)))?/
        .exec(error)
        ?.filter(Boolean) ?? [];
    const about = /secret named/.test(error)
      ? ['policy', 'secrets']
      : [field, inner].filter((each) => each !== undefined);
    return this.message([...start, ...about], `${name}: ${error}`);
  }

  private contents(): unknown {
    try {
      return this.document.toJS();
    } catch (error) {
      const alias = /: (\S+)$/.exec((error as Error).message)?.[1];
      let offset = 0;
      visit(this.document, {
        Alias: (_, node) => void (node.source === alias && (offset ||= node.range?.[0] ?? 0)),
      });
      throw new Error(this.at(offset, `${(error as Error).message}.`), { cause: error });
    }
  }

  private readSection(section: string, written: unknown): Record<string, unknown> {
    if (isObject(written)) return written;
    const example =
      section === 'uploads' ? 'billing: { source: ./billing }' : 'web: { tools: [restart] }';
    throw new Error(
      this.message([section], `Expected the ${section} by name, such as "${example}".`),
    );
  }

  private readUpload(name: string, written: unknown): UploadEntry {
    const entry = typeof written === 'string' ? { source: written } : written;
    const path = ['uploads', name];
    if (isObject(entry)) this.checkFields(path, entry, UPLOAD_FIELDS);
    if (isObject(entry) && typeof entry.source === 'string' && entry.source.trim())
      return { ...entry, source: entry.source };
    throw new Error(
      this.message(
        [...path, 'source'],
        `${name} needs a source, such as ./billing or "pypi:mcp-server-time".`,
      ),
    );
  }

  /** As in Compose, a key that starts with `x-` holds anchors for the rest of the file. */
  private checkFields(path: string[], object: object, fields: readonly string[]): void {
    const unknown = Object.keys(object).find(
      (key) => !fields.includes(key) && !key.startsWith('x-'),
    );
    if (unknown === undefined) return;
    throw new Error(
      this.message(
        [...path, unknown],
        `There is no field "${unknown}". The fields are ${fields.join(', ')}.`,
      ),
    );
  }

  private keepWrittenText(): void {
    visit(this.document, {
      Pair: (_, { key, value }, ancestors) => {
        // At this depth the key is an entry's name, which may be `env`.
        const isName = ancestors.length <= 4;
        if (isName || !isScalar(key) || !TEXT_FIELDS.includes(String(key.value)) || !isNode(value))
          return;
        visit(value, {
          Scalar: (_, node) =>
            void (node.value !== null && (node.value = node.source ?? node.value)),
        });
      },
    });
  }

  /** The position of the key at this path, or of its nearest ancestor in the file. */
  private message(path: readonly string[], text: string): string {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && key.value === step)
        : undefined;
      if (!isScalar(pair?.key)) break;
      offset = pair.key.range?.[0] ?? offset;
      node = pair.value;
    }
    return this.at(offset, text);
  }

  private at(offset: number, text: string): string {
    return `${this.file}:${Math.max(1, this.lines.linePos(offset).line)}: ${text}`;
  }
}
