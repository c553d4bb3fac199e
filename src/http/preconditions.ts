import { sha256 } from '../common/sha256';

/** An entity tag that changes with the value. */
export function etagOf(value: unknown): string {
  return `"${sha256(JSON.stringify(value)).slice(0, 16)}"`;
}

/** Whether an `If-Match` or `If-None-Match` header matches this tag. A missing resource has no tag. */
export function namesEtag(header: string, etag: string | undefined): boolean {
  // A proxy that compresses marks the tag as weak, and people leave out its quotes.
  const tags = header.split(',').map((tag) => `"${tag.trim().replace(/^(W\/)?"|"$/g, '')}"`);
  return etag !== undefined && (tags.includes('"*"') || tags.includes(etag));
}
