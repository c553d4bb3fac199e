import {
  Body,
  Controller,
  Get,
  HttpCode,
  Param,
  Post,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiBody, ApiOkResponse } from '@nestjs/swagger';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, pageSchema } from '../../http/page.dto';
import { type Approval, approvalSchema, ApprovalsQuery, DecisionDto } from './approval.dto';
import { ApprovalsService } from './approvals.service';

@Controller('api/v1/approvals')
export class ApprovalsController {
  constructor(private readonly approvals: ApprovalsService) {}

  /** List the calls that wait for approval, oldest first. */
  @Get()
  @Access('approve')
  @ApiOkResponse({ standardSchema: pageSchema(approvalSchema) })
  list(@CurrentCaller() caller: Caller, @Query() query: ApprovalsQuery): Promise<Page<Approval>> {
    return this.approvals.list(caller, query);
  }

  /** Read one approval. */
  @Get(':id')
  @Access('approve')
  @ApiOkResponse({ standardSchema: approvalSchema })
  read(@CurrentCaller() caller: Caller, @Param('id') id: string): Promise<Approval> {
    return this.approvals.read(caller, id);
  }

  /** Let another's call run, once. */
  @Post(':id/approve')
  @Access('approve')
  @HttpCode(200)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: DecisionDto })
  @ApiOkResponse({ standardSchema: approvalSchema })
  approve(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Body() { reason }: DecisionDto,
  ): Promise<Approval> {
    return this.approvals.decide(caller, id, 'approved', reason);
  }

  /** Refuse a call. Its caller is told the reason. */
  @Post(':id/deny')
  @Access('approve')
  @HttpCode(200)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: DecisionDto })
  @ApiOkResponse({ standardSchema: approvalSchema })
  deny(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Body() { reason }: DecisionDto,
  ): Promise<Approval> {
    return this.approvals.decide(caller, id, 'denied', reason);
  }
}
