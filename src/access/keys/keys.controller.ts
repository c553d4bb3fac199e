import { Controller, Delete, Get, Header, HttpCode, Param, Post, Query } from '@nestjs/common';
import { IsString } from 'class-validator';
import { Access } from '../../http/access.decorator';
import { JsonBody } from '../../http/json-body';
import { Operation } from '../../http/operation';
import { type Page, pageOf, PageQuery, pageSchema } from '../../http/paging';
import { CurrentCaller } from '../access.guard';
import type { Caller } from '../caller';
import { keyView, type KeyView, NewKeyDto, newKeyView, type NewKeyView } from './key.dto';
import { KeysService } from './keys.service';

class KeyParams {
  @IsString()
  readonly id!: string;
}

@Controller('api/v1/keys')
export class KeysController {
  constructor(private readonly keys: KeysService) {}

  @Post()
  @Access('admin')
  @Header('Cache-Control', 'no-store')
  @Operation({ summary: 'Issue a key', body: NewKeyDto, returns: newKeyView })
  create(
    @CurrentCaller() caller: Caller,
    @JsonBody(NewKeyDto) asked: NewKeyDto,
  ): Promise<NewKeyView> {
    return this.keys.create(asked, caller);
  }

  @Get()
  @Access('admin')
  @Operation({
    summary: 'List the keys, oldest first',
    query: PageQuery,
    returns: pageSchema(keyView),
  })
  async list(@Query() query: PageQuery): Promise<Page<KeyView>> {
    return pageOf(await this.keys.list(), ({ created_at, id }) => created_at + id, query);
  }

  @Delete(':id')
  @Access('admin')
  @HttpCode(204)
  @Operation({ summary: 'Revoke a key, and end its streams and calls', params: KeyParams })
  revoke(@CurrentCaller() caller: Caller, @Param() { id }: KeyParams): Promise<void> {
    return this.keys.revoke(id, caller);
  }
}
