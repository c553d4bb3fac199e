import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiOkResponse, ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { NotFoundError } from '../../common/refusals';
import { sha256 } from '../../common/sha256';
import { decodeBytes, findInvalidBytes } from '../../common/text';
import { Access } from '../../http/access.decorator';
import { quote } from '../sources/project/archive/project-files';
import { readArchive } from '../sources/project/archive/read-archive';
import { NO_LIMITS } from '../sources/project/archive/unpack';
import { ArchivesService } from '../sources/project/archives.service';
import { HashParams, PathQuery } from './archive-files.dto';

const MAX_TEXT_BYTES = 1024 * 1024;

const archiveFile = z.object({ path: z.string(), size: z.int(), sha256: z.string() });
const fileText = z.object({
  text: z.string().nullable().describe('Null for a binary file, or one over 1 MiB'),
});

export type ArchiveFile = z.output<typeof archiveFile>;
export type FileText = z.output<typeof fileText>;

@Controller('api/v1/archives/:hash')
@ApiTags('Archives')
export class ArchiveFilesController {
  constructor(private readonly archives: ArchivesService) {}

  /** List the files of a project's archive. */
  @Get('files')
  @Access('admin')
  @ApiOkResponse({ standardSchema: z.object({ files: z.array(archiveFile) }) })
  async files(@Param() { hash }: HashParams): Promise<{ files: ArchiveFile[] }> {
    const files: ArchiveFile[] = [];
    await readArchive(await this.archives.read(hash), NO_LIMITS, ({ path }) => (content) => {
      files.push({ path, size: content.length, sha256: sha256(content) });
    });
    return { files };
  }

  /** Read one file of a project's archive as text. */
  @Get('file')
  @Access('admin')
  @ApiOkResponse({ standardSchema: fileText })
  async file(@Param() { hash }: HashParams, @Query() { path }: PathQuery): Promise<FileText> {
    let found: FileText | undefined;
    await readArchive(await this.archives.read(hash), NO_LIMITS, (entry) => {
      if (entry.path !== path) return undefined;
      found = { text: null };
      if (entry.size > MAX_TEXT_BYTES) return undefined;
      return (content) => {
        const text = findInvalidBytes(content) ? undefined : decodeBytes(content);
        if (text !== undefined && !text.includes('\0')) found = { text };
      };
    });
    if (found) return found;
    throw new NotFoundError(`The project has no file ${quote(path)}.`);
  }
}
