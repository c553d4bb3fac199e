import { useQuery, type UseQueryResult } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { path as route } from '../../../common/rest-client';
import type { ArchiveFile, FileText } from '../../../tools/api/archive-files.controller';
import { api } from '../lib/api';
import { byteSize, count } from '../lib/format';
import { Await } from '../ui/feedback';
import { TextBlock } from '../ui/text';
import { Item, LongList } from './declared';

// An archive is named by its hash, so what was loaded of it never changes.

export function useFiles(archive: string): UseQueryResult<ArchiveFile[]> {
  return useQuery({
    queryKey: ['archive', archive],
    queryFn: async ({ signal }) =>
      (await api<{ files: ArchiveFile[] }>('GET', route`archives/${archive}/files`, { signal }))
        .files,
    staleTime: 'static',
  });
}

/** Empty with no archive, and null where the file cannot be shown. */
export function useFileText(
  archive: string | undefined,
  path: string,
): UseQueryResult<string | null> {
  return useQuery({
    queryKey: ['archive', archive, path],
    queryFn: async ({ signal }) => {
      if (!archive) return '';
      const options = { query: { path }, signal };
      return (await api<FileText>('GET', route`archives/${archive}/file`, options)).text;
    },
    staleTime: 'static',
  });
}

function FileView({ archive, path }: { archive: string; path: string }): VNode {
  return (
    <Await query={useFileText(archive, path)}>
      {(text) =>
        text === null ? (
          <p class="muted">It is binary, or too large to show.</p>
        ) : (
          <TextBlock label={path} text={text} />
        )
      }
    </Await>
  );
}

export function ProjectFiles({ archive }: { archive: string }): VNode {
  return (
    <Await query={useFiles(archive)}>
      {(files) => (
        <section class="part" aria-label="Files">
          <h3>{count(files.length, 'file')}</h3>
          <LongList
            rows={files.map(({ path, size }) => (
              <Item key={path} name={path} note={byteSize(size)}>
                <FileView archive={archive} path={path} />
              </Item>
            ))}
          />
        </section>
      )}
    </Await>
  );
}
