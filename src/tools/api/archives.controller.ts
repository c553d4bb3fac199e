import type { IncomingMessage } from 'node:http';
import { Body, Controller, Get, Injectable, Post, UseInterceptors } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiCreatedResponse, ApiOkResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { archiveFormat } from '../../common/archive-format';
import { Access } from '../../http/access.decorator';
import { BodyInterceptor, readBody } from '../../http/body';
import { type ProjectLimits, tooLarge } from '../sources/project/archive/project-files';
import { ArchivesService } from '../sources/project/archives.service';
import { isForm, readForm, type UploadBody } from './upload-body';

const projectLimits = z.object({ bytes: z.int(), files: z.int() });
const savedArchive = z.object({
  source: z.string().describe('`archive:SHA256`, for `PUT /api/v1/tools/{name}/source`'),
  files: z.int(),
  bytes: z.int().describe('The total size of the files, unpacked'),
});

@Injectable()
class ArchiveInterceptor extends BodyInterceptor {
  constructor(private readonly archives: ArchivesService) {
    super();
  }

  protected async parse(request: IncomingMessage): Promise<UploadBody> {
    const { limits, maxArchiveBytes } = this.archives;
    const bytes = await readBody(request, maxArchiveBytes, tooLarge(limits).message);
    return { bytes, contentType: request.headers['content-type'] ?? '' };
  }
}

@Controller('api/v1/archives')
export class ArchivesController {
  constructor(private readonly archives: ArchivesService) {}

  /** Store the files of a project, for an upload to name as its source. */
  @Post()
  @Access('deploy')
  @UseInterceptors(ArchiveInterceptor)
  @ApiConsumes('application/octet-stream')
  @ApiBody({ schema: { type: 'string', format: 'binary', description: 'A zip, tar or tar.gz' } })
  @ApiCreatedResponse({ standardSchema: savedArchive })
  async save(@Body() { bytes, contentType }: UploadBody): Promise<z.output<typeof savedArchive>> {
    const inForm = !archiveFormat(bytes) && isForm(bytes, contentType);
    const archive = inForm ? (await readForm(bytes, contentType)).file : bytes;
    const { hash, ...size } = await this.archives.save(archive);
    return { source: `archive:${hash}`, ...size };
  }

  /** Read how large a project may be. */
  @Get('limits')
  @Access('deploy')
  @ApiOkResponse({ standardSchema: projectLimits })
  limits(): ProjectLimits {
    return this.archives.limits;
  }
}
