import {
  Body,
  Controller,
  Delete,
  Get,
  Header,
  Headers,
  HttpCode,
  Param,
  Patch,
  Post,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiBody, ApiCreatedResponse, ApiHeader, ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, pageOf, PageQuery, pageSchema } from '../../http/page.dto';
import { CurrentCaller } from '../access.guard';
import type { Caller } from '../caller';
import {
  KeyChangesDto,
  type KeyResponse,
  keyResponse,
  NewKeyDto,
  type NewKeyResponse,
  newKeySchema,
  RotationDto,
} from './key.dto';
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
  @ApiOkResponse({ standardSchema: pageSchema(keyResponse) })
  async list(@Query() query: PageQuery): Promise<Page<KeyResponse>> {
    return pageOf(await this.keys.list(), ({ created_at, id }) => created_at + id, query);
  }

  /** Read a key. */
  @Get(':id')
  @Access('admin')
  @ApiOkResponse({ standardSchema: keyResponse })
  read(@Param('id') id: string): Promise<KeyResponse> {
    return this.keys.read(id);
  }

  /** Change a key's name, rights or expiry. The change applies from the key's next request. */
  @Patch(':id')
  @Access('admin')
  @UseInterceptors(JsonInterceptor)
  @ApiHeader({ name: 'if-match', required: false, description: "The key's etag" })
  @ApiBody({ type: KeyChangesDto })
  @ApiOkResponse({ standardSchema: keyResponse })
  update(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    // The pipe would drop the nulls.
    @Body() changes: unknown,
    @Headers('if-match') ifMatch?: string,
  ): Promise<KeyResponse> {
    return this.keys.update(id, changes, caller, ifMatch);
  }

  /** Give a key a new secret. It keeps its id, its rights and its calls. */
  @Post(':id/rotate')
  @Access('admin')
  @HttpCode(200)
  @Header('Cache-Control', 'no-store')
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ type: RotationDto, required: false })
  @ApiOkResponse({ standardSchema: newKeySchema })
  rotate(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Body() dto: RotationDto,
  ): Promise<NewKeyResponse> {
    return this.keys.rotate(id, dto, caller);
  }

  /** Revoke a key, and end its streams and calls. */
  @Delete(':id')
  @Access('admin')
  @HttpCode(204)
  revoke(@CurrentCaller() caller: Caller, @Param('id') id: string): Promise<void> {
    return this.keys.revoke(id, caller);
  }
}
