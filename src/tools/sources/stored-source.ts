import { sha256 } from '../../common/sha256';
import type { StoredSource } from '../../storage/uploads/stored-upload';

/**
 * The `mcp_tool_code` of an upload that is not a file. It is Python that declares nothing, so programs
 * that read the column keep working, and it changes whenever the source does.
 */
export function placeholderCode(source: StoredSource): string {
  const digest = sha256(JSON.stringify(source)).slice(0, 32);
  return `# MCP Box serves this upload from a ${source.kind} source (${digest}), not from this code.\n`;
}

/** A script that writes other code into the column replaces the source with that file, as it always did. */
export function storedSource(upload: {
  readonly code: string;
  readonly metadata: { readonly source?: StoredSource };
}): StoredSource {
  const { code, metadata } = upload;
  const isPlaceholder = code.startsWith('# MCP Box serves this upload from') && !/\n./s.test(code);
  return metadata.source && isPlaceholder ? metadata.source : { kind: 'file', code };
}
