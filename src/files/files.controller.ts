import { Controller, Delete, Get, HttpCode, Param, Res, StreamableFile } from '@nestjs/common';
import { ApiOkResponse, ApiParam } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { UNKNOWN_TYPE } from '../common/file-values';
import { Access } from '../http/access.decorator';
import { startDownload } from './download';
import { FileStore } from './file-store.service';

const NAME = { name: 'name', type: String, description: 'Any text; the id alone finds the file' };

/** The files that calls have returned as links. A path ends in the file's name, for `curl -O`. */
@Controller('api/v1/files')
export class FilesController {
  constructor(private readonly store: FileStore) {}

  /** Download a file that one of the caller's own calls returned. */
  @Get(':id/:name')
  @Access('call')
  @ApiParam(NAME)
  @ApiOkResponse({
    description: "The file's bytes",
    content: { [UNKNOWN_TYPE]: { schema: { type: 'string', format: 'binary' } } },
  })
  download(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): StreamableFile {
    return new StreamableFile(startDownload(this.store.get(caller, id), reply));
  }

  /** Delete such a file before it expires, to free its space. */
  @Delete(':id/:name')
  @Access('call')
  @ApiParam(NAME)
  @HttpCode(204)
  remove(@CurrentCaller() caller: Caller, @Param('id') id: string): void {
    this.store.unlist(this.store.get(caller, id).id);
  }
}
