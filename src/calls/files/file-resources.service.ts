import {
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import type { CatalogueEntry } from '../../catalogue/catalogue-entry';
import { FILE_META, fileIdIn } from '../../common/file-values';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { readPart, textOrBlob } from '../../files/file-contents';
import { FileStore } from '../../files/file-store.service';
import type { StoredFile } from '../../files/stored-file';
import type { CallTarget } from '../call';

const ENTRY: CatalogueEntry = { toolset: 'tools', scope: 'call', provider: 'the file store' };

/** Answers `resources/read` for a returned file's link, for clients that speak nothing but MCP. */
@Injectable()
export class FileResources {
  constructor(
    private readonly store: FileStore,
    private readonly settings: Settings,
  ) {}

  targetFor(caller: Caller, uri: string): CallTarget | undefined {
    const file = this.store.find(caller, fileIdIn(uri));
    return file && { entry: ENTRY, run: () => this.read(file, uri) };
  }

  private async read(file: StoredFile, uri: string): Promise<ReadResourceResult> {
    const { limits } = this.settings;
    const { name, mimeType, size } = file;
    // Base64 adds a third, and text at most doubles. Half the limit leaves room for either.
    const partBytes = Math.ceil(limits.resultBytes / 2);
    const [link, query] = uri.split('?');
    const offset = new URLSearchParams(query).get('offset');
    if (offset === null) {
      if (size <= partBytes) {
        return { contents: [{ uri, mimeType, ...textOrBlob(await readPart(file)) }] };
      }
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `The file has ${size} bytes, which is too much for one read (${quoteLimit(limits, 'resultBytes')}). ` +
          `Fetch it from its URI, or read it in parts, starting with ${link}?offset=0.`,
      );
    }
    const start = Number(offset);
    if (!/^\d+$/.test(offset) || start > size) {
      const problem = `The offset must be a whole number from 0 to ${size}.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
    }
    const end = Math.min(size, start + partBytes);
    const blob = (await readPart(file, start, end - start)).toString('base64');
    const next = end < size ? `${link}?offset=${end}` : undefined;
    return { contents: [{ uri, mimeType, blob, _meta: { [FILE_META]: { name, size, next } } }] };
  }
}
