import {
  Body,
  Controller,
  Delete,
  Get,
  Headers,
  HttpCode,
  Param,
  Put,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiHeader, ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, pageOf, PageQuery, pageSchema } from '../../http/page.dto';
import { CurrentCaller } from '../access.guard';
import type { Caller } from '../caller';
import { RightsDto } from '../rights.dto';
import { RoleParams, type RoleResponse, roleSchema } from './role.dto';
import { RolesService } from './roles.service';

@Controller('api/v1/roles')
export class RolesController {
  constructor(private readonly roles: RolesService) {}

  /** List the roles, by name. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: pageSchema(roleSchema) })
  async list(@Query() query: PageQuery): Promise<Page<RoleResponse>> {
    return pageOf(await this.roles.list(), ({ name }) => name, query);
  }

  /** Read a role. */
  @Get(':name')
  @Access('admin')
  @ApiOkResponse({ standardSchema: roleSchema })
  read(@Param() { name }: RoleParams): Promise<RoleResponse> {
    return this.roles.read(name);
  }

  /** Create or replace a role. The change applies from each holder's next request. */
  @Put(':name')
  @Access('admin')
  @UseInterceptors(JsonInterceptor)
  @ApiHeader({ name: 'if-match', required: false, description: "The role's etag" })
  @ApiHeader({
    name: 'if-none-match',
    required: false,
    description: '`*` to fail if the role exists',
  })
  @ApiOkResponse({ standardSchema: roleSchema })
  put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: RoleParams,
    @Body() dto: RightsDto,
    @Headers('if-match') ifMatch?: string,
    @Headers('if-none-match') ifNoneMatch?: string,
  ): Promise<RoleResponse> {
    return this.roles.put(name, dto, caller, { ifMatch, ifNoneMatch });
  }

  /** Remove a role that no key has. */
  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  delete(@CurrentCaller() caller: Caller, @Param() { name }: RoleParams): Promise<void> {
    return this.roles.delete(name, caller);
  }
}
