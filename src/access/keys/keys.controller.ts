import {
  Body,
  Controller,
  Delete,
  Get,
  Header,
  HttpCode,
  Param,
  Post,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiCreatedResponse, ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, pageOf, PageQuery, pageSchema } from '../../http/page.dto';
import { keySchema } from '../../storage/records/keys.repository';
import { CurrentCaller } from '../access.guard';
import type { Caller } from '../caller';
import { type KeyResponse, NewKeyDto, type NewKeyResponse, newKeySchema } from './key.dto';
import { KeysService } from './keys.service';

@Controller('api/v1/keys')
export class KeysController {
  constructor(private readonly keys: KeysService) {}

  /** Issue a key. */
  @Post()
  @Access('admin')
  @Header('Cache-Control', 'no-store')
  @UseInterceptors(JsonInterceptor)
  @ApiCreatedResponse({ standardSchema: newKeySchema })
  create(@CurrentCaller() caller: Caller, @Body() dto: NewKeyDto): Promise<NewKeyResponse> {
    return this.keys.create(dto, caller);
  }

  /** List the keys, oldest first. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: pageSchema(keySchema) })
  async list(@Query() query: PageQuery): Promise<Page<KeyResponse>> {
    return pageOf(await this.keys.list(), ({ created_at, id }) => created_at + id, query);
  }

  /** Revoke a key, and end its streams and calls. */
  @Delete(':id')
  @Access('admin')
  @HttpCode(204)
  revoke(@CurrentCaller() caller: Caller, @Param('id') id: string): Promise<void> {
    return this.keys.revoke(id, caller);
  }
}
