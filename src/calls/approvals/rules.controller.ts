import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  Param,
  Put,
  Query,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import { ApiCreatedResponse, ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, pageOf, PageQuery, pageSchema } from '../../http/page.dto';
import { type NamedRule, namedRule, RuleDto, RuleParams } from './approval.dto';
import { RulesService } from './rules.service';

@Controller('api/v1/approval-rules')
export class ApprovalRulesController {
  constructor(private readonly rules: RulesService) {}

  /** List the rules that say which calls need approval. */
  @Get()
  @Access('approve')
  @ApiOkResponse({ standardSchema: pageSchema(namedRule) })
  async list(@Query() query: PageQuery): Promise<Page<NamedRule>> {
    return pageOf([...(await this.rules.list())], ({ name }) => name, query);
  }

  /** Read an approval rule. */
  @Get(':name')
  @Access('approve')
  @ApiOkResponse({ standardSchema: namedRule })
  read(@Param() { name }: RuleParams): Promise<NamedRule> {
    return this.rules.find(name);
  }

  /** Add or replace an approval rule. */
  @Put(':name')
  @Access('admin')
  @UseInterceptors(JsonInterceptor)
  @ApiOkResponse({ standardSchema: namedRule })
  @ApiCreatedResponse({ standardSchema: namedRule })
  async set(
    @CurrentCaller() caller: Caller,
    @Param() { name }: RuleParams,
    @Body() dto: RuleDto,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<NamedRule> {
    reply.status((await this.rules.set(name, dto, caller)) ? 201 : 200);
    return { name, ...dto };
  }

  /** Delete an approval rule. Calls that are already waiting keep waiting. */
  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  delete(@CurrentCaller() caller: Caller, @Param() { name }: RuleParams): Promise<void> {
    return this.rules.delete(name, caller);
  }
}
