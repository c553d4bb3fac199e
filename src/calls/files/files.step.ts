import type { CallToolResult, ContentBlock, Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { FILE_META, fileIdIn } from '../../common/file-values';
import { Refusal } from '../../common/refusals';
import type { Schema } from '../../common/schema-reference';
import { CANCELLED, toolError } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { CallFiles, isSentFile } from '../../files/call-files';
import { readPart, textOrBlob } from '../../files/file-contents';
import { FileStore } from '../../files/file-store.service';
import type { StoredFile } from '../../files/stored-file';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { replaceFiles, schemaWithFiles, uriIn } from './file-arguments';

/** Finds the stored files that an upload's arguments name, and turns those that it returns into content. */
@Injectable()
export class FilesStep implements CallStep {
  constructor(
    private readonly store: FileStore,
    private readonly settings: Settings,
  ) {}

  async handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const entry = call.target?.entry;
    if (!entry?.origin || call.request.method !== 'tools/call') return next();
    const files = new CallFiles(this.store, call.caller, entry.mask);
    call.context = { ...call.context, files };
    try {
      const schema = schemaWithFiles(call);
      if (schema) await this.findArguments(call, files, schema);
      const result = (await next()) as CallToolResult;
      return files.hasSent ? await this.withFiles(call, files, result) : result;
    } catch (error) {
      if (error instanceof Refusal) return toolError(error.message);
      throw error;
    } finally {
      files.end();
    }
  }

  /** Content that came in the arguments is left for the guest, which validates it. */
  private async findArguments(call: Call, files: CallFiles, schema: Schema): Promise<void> {
    const found = new Map<string | undefined, StoredFile | undefined>();
    replaceFiles(call.args, schema, (given) => {
      const uri = uriIn(given);
      if (uri) found.set(uri, undefined);
    });
    if (found.size === 0) return;
    const outer = call.parent?.context.files;
    try {
      for (const uri of found.keys()) {
        const file =
          outer && isSentFile(uri)
            ? await outer.take(uri, files)
            : files.hold(this.store.get(call.caller, fileIdIn(uri)));
        found.set(uri, file);
      }
    } catch (error) {
      throw error instanceof Refusal ? new CallRefusedError(error.message, error.status) : error;
    }
    files.arguments = replaceFiles(call.args, schema, (given) => found.get(uriIn(given)) ?? given);
  }

  private async withFiles(call: Call, files: CallFiles, result: CallToolResult): Promise<Result> {
    const outer = call.parent?.context.files;
    const { embeddedFileBytes, resultBytes } = this.settings.limits;
    // As JSON, content takes up to twice its size.
    let room = resultBytes / 4;
    const items: (ContentBlock | { type: 'file'; file: StoredFile })[] = [];
    for (const block of result.content) {
      if (block.type !== 'resource_link' || !isSentFile(block.uri)) {
        items.push(block);
        continue;
      }
      const file = await files.take(block.uri, outer ?? files);
      if (outer) {
        // The outer call's worker gets the file itself instead of this block.
        items.push({ ...block, _meta: { ...block._meta, [FILE_META]: file } });
      } else if (file.size <= Math.min(embeddedFileBytes, room)) {
        room -= file.size;
        items.push(await embedded(file));
      } else {
        items.push({ type: 'file', file });
      }
    }
    // Links are made last, so that a call which fails leaves none.
    if (call.context.signal.aborted) return toolError(CANCELLED);
    const content = items.map((item) => (item.type === 'file' ? this.link(call, item.file) : item));
    return { ...result, content };
  }

  private link({ caller }: Call, file: StoredFile): ContentBlock {
    const { name, mimeType, size } = file;
    const { uri, expiresAt } = this.store.publish(caller, file);
    const expires = expiresAt.toISOString();
    const fetch = caller.filesUrl ? 'download it with the key of this call' : 'copy it from there';
    return {
      type: 'resource_link',
      uri,
      name,
      mimeType,
      size,
      description: `Until ${expires}, ${fetch}, read it as a resource, or pass its uri to a tool that takes a file.`,
      _meta: { [FILE_META]: { name, size, expires } },
    };
  }
}

async function embedded(file: StoredFile): Promise<ContentBlock> {
  const { name, mimeType, size } = file;
  const uri = `mcp-box:///${encodeURIComponent(name)}`;
  return {
    type: 'resource',
    resource: { uri, mimeType, ...textOrBlob(await readPart(file)) },
    _meta: { [FILE_META]: { name, size } },
  };
}
