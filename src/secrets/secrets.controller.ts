import type { IncomingMessage } from 'node:http';
import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  Param,
  Put,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { InvalidError } from '../common/refusals';
import { decodeBytes, findInvalidBytes } from '../common/text';
import { Access } from '../http/access.decorator';
import { BodyInterceptor, parseJsonText, readSmallBody } from '../http/body';
import { type Page, pageOf, PageQuery, pageSchema } from '../http/page.dto';
import { SecretDto, SecretNameDto, secretSummary, type SecretSummary } from './secret.dto';
import { SecretsService } from './secrets.service';

/** Accepts `{"value": …}`, or the bare value without the final line break that `echo` or an editor adds. */
class SecretInterceptor extends BodyInterceptor {
  protected async parse(request: IncomingMessage): Promise<unknown> {
    const body = await readSmallBody(request);
    if (findInvalidBytes(body))
      throw new InvalidError('A secret must be text. Encode a binary one with base64.');
    const text = decodeBytes(body);
    const contentType = request.headers['content-type'] ?? '';
    // curl -d labels JSON as a form. A secret that itself looks like that JSON must be sent as text/plain.
    const isJson =
      /json/i.test(contentType) ||
      (!/^text\//i.test(contentType) && /^\s*\{\s*"value"\s*:/.test(text));
    return isJson ? parseJsonText(text, 'The body') : { value: text.replace(/\r?\n$/, '') };
  }
}

@Controller('api/v1/secrets')
export class SecretsController {
  constructor(private readonly secrets: SecretsService) {}

  /** List the names of the secrets. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: pageSchema(secretSummary) })
  async list(@Query() query: PageQuery): Promise<Page<SecretSummary>> {
    return pageOf(await this.secrets.list(), ({ name }) => name, query);
  }

  /** Set a secret; the body may also be the bare value. */
  @Put(':name')
  @Access('admin')
  @HttpCode(204)
  @UseInterceptors(SecretInterceptor)
  set(
    @Param() { name }: SecretNameDto,
    @Body() { value }: SecretDto,
    @CurrentCaller() caller: Caller,
  ): Promise<void> {
    return this.secrets.set(name, value, caller);
  }

  /** Delete a secret that no policy names. */
  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  delete(@Param() { name }: SecretNameDto, @CurrentCaller() caller: Caller): Promise<void> {
    return this.secrets.delete(name, caller);
  }
}
