import type { IncomingMessage } from 'node:http';
import { Body, Controller, HttpCode, Post, Query, UseInterceptors } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { BodyInterceptor, parseJsonBody, readBody } from '../../http/body';
import { SaveQuery } from '../api/uploads.dto';
import { ApplyDto, type ApplyResult, applyResult } from './apply.dto';
import { ApplyService } from './apply.service';

const MAX_BYTES = 32 * 1024 * 1024;

/** The body holds the code of every Python file. */
class ApplyInterceptor extends BodyInterceptor {
  protected async parse(request: IncomingMessage): Promise<unknown> {
    return parseJsonBody(await readBody(request, MAX_BYTES, 'The body is larger than 32 MiB.'));
  }
}

@Controller('api/v1/apply')
export class ApplyController {
  constructor(private readonly applier: ApplyService) {}

  /** Make the uploads and the other sections of box.yaml match a description, all at once or not at all. */
  @Post()
  @Access('deploy')
  @HttpCode(200)
  @UseInterceptors(ApplyInterceptor)
  @ApiOkResponse({ standardSchema: applyResult })
  apply(
    @CurrentCaller() caller: Caller,
    @Query() query: SaveQuery,
    @Body() dto: ApplyDto,
  ): Promise<ApplyResult> {
    return this.applier.apply(caller, dto, query);
  }
}
