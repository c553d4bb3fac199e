import type { ComponentChildren, VNode } from 'preact';
import { isObject } from '../../../common/is-object';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { Await, Badge } from '../ui/feedback';
import { type Declared, DECLARED, type Definition, Item, LongList } from './declared';
import { DiffView } from './diff-view';
import { useFiles, useFileText } from './project-files';
import { sourceFacts, type Sourced } from './source-facts';

/** One version of an upload. */
export type Snapshot = Sourced & Declared & Pick<UploadDetail, 'code' | 'requirements'>;
type Sides<Side> = { before: Side; after: Side };

const TONES = { added: 'good', removed: 'bad', changed: 'warn' } as const;

interface Change extends Partial<Sides<string>> {
  readonly name: string;
  readonly badge: VNode;
}

/** Each side has a text for each name. */
function changesBetween({ before, after }: Sides<ReadonlyMap<string, string>>): Change[] {
  return [...new Set([...after.keys(), ...before.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) => {
      const verb = before.has(name) ? (after.has(name) ? 'changed' : 'removed') : 'added';
      const badge = <Badge tone={TONES[verb]}>{verb}</Badge>;
      return { name, badge, before: before.get(name), after: after.get(name) };
    });
}

/** The order of an object's members is no change. */
function sortedJson(definition: Definition): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return `${JSON.stringify(definition, sorted, 2)}\n`;
}

function declaredChanges({ before, after }: Sides<Declared>): VNode[] {
  return DECLARED.flatMap(({ list, noun, key }) => {
    const texts = (side: Declared): Map<string, string> =>
      new Map(side[list].map((definition) => [String(definition[key]), sortedJson(definition)]));
    return changesBetween({ before: texts(before), after: texts(after) }).map((change) => (
      <Item name={change.name} note={noun} badge={change.badge}>
        <DiffView before={change.before ?? ''} after={change.after ?? ''} />
      </Item>
    ));
  });
}

/** A pin is `name==1.0`, `name @ url` or `@scope/name@1.0`. npm may install a name twice. */
function versionsOf({ requirements }: Snapshot): Map<string, string> {
  const versions = new Map<string, string>();
  for (const pin of requirements) {
    const [, name = pin, version = ''] = /^(.+?)(?:==| ?@ ?)(.*)$/.exec(pin) ?? [];
    versions.set(name, [versions.get(name) ?? [], version].flat().join(', '));
  }
  return versions;
}

function packageChanges({ before, after }: Sides<Snapshot>): VNode[] {
  return changesBetween({ before: versionsOf(before), after: versionsOf(after) }).map((change) => (
    <div>
      {change.badge}
      <code>{change.name}</code>
      <span class="muted">{[change.before, change.after].filter(Boolean).join(' → ')}</span>
    </div>
  ));
}

function FileDiff({ path, before, after }: { path: string } & Partial<Sides<string>>): VNode {
  const [older, newer] = [useFileText(before, path), useFileText(after, path)];
  return (
    <Await query={older}>
      {(was) => (
        <Await query={newer}>
          {(is) =>
            was === null || is === null ? (
              <p class="muted">It is binary, or too large to show.</p>
            ) : (
              <DiffView before={was} after={is} />
            )
          }
        </Await>
      )}
    </Await>
  );
}

/** Each side is an archive's hash. */
function FileChanges({ before, after }: Sides<string>): VNode {
  const [older, newer] = [useFiles(before), useFiles(after)];
  const hashes = (side: typeof older): Map<string, string> =>
    new Map(side.data?.map(({ path, sha256 }) => [path, sha256]));
  const rows = changesBetween({ before: hashes(older), after: hashes(newer) }).map((change) => (
    <Item name={change.name} badge={change.badge}>
      <FileDiff path={change.name} before={change.before && before} after={change.after && after} />
    </Item>
  ));
  const list =
    rows.length > 0 ? (
      <LongList rows={rows} />
    ) : (
      <p class="muted">Only their permissions differ.</p>
    );
  return <Await query={older}>{() => <Await query={newer}>{() => list}</Await>}</Await>;
}

function Part({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="part" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function sourceText(side: Snapshot): string {
  return sourceFacts(side)
    .map(([label, value]) => `${label}: ${value}\n`)
    .join('');
}

/** All that differs between two versions, of whatever kinds. */
export function Changes(sides: Sides<Snapshot>): VNode {
  const { before, after } = sides;
  const [declared, packages] = [declaredChanges(sides), packageChanges(sides)];
  const code = (side: Snapshot): string => (side.kind === 'file' ? side.code : '');
  const hasOtherSource = sourceText(before) !== sourceText(after);
  // For other kinds than a file, `code` is a hash of the source settings.
  const hasOtherSettings =
    before.code !== after.code && !code(before) && !code(after) && before.archive === after.archive;
  return (
    <>
      {code(before) !== code(after) && (
        <Part title="Code">
          <DiffView before={code(before)} after={code(after)} />
        </Part>
      )}
      {(hasOtherSource || hasOtherSettings) && (
        <Part title="Source">
          {hasOtherSource ? (
            <DiffView before={sourceText(before)} after={sourceText(after)} />
          ) : (
            <p class="muted">A setting that is not shown differs, such as a header’s value.</p>
          )}
        </Part>
      )}
      {before.archive && after.archive && before.archive !== after.archive && (
        <Part title="Files">
          <FileChanges before={before.archive} after={after.archive} />
        </Part>
      )}
      <Part title="Tools, prompts and resources">
        {declared.length > 0 ? (
          <LongList rows={declared} />
        ) : (
          <p class="muted">Their definitions are the same.</p>
        )}
      </Part>
      {packages.length > 0 && (
        <Part title="Locked packages">
          <LongList rows={packages} />
        </Part>
      )}
      {before.code === after.code && packages.length === 0 && after.kind !== 'remote' && (
        <p class="muted">The code and the locked packages are the same.</p>
      )}
    </>
  );
}
