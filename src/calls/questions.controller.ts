import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  Param,
  Post,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import { ApiAcceptedResponse, ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { Access } from '../http/access.decorator';
import { JsonInterceptor } from '../http/body';
import { CallQuestions } from './background/call-questions.service';
import { OwnCalls } from './background/own-calls.service';
import { CallRegistry } from './call-registry.service';
import {
  AnswersDto,
  type CallResponse,
  callSchema,
  type QuestionsResponse,
  questionsSchema,
  type WaitingResponse,
  waitingSchema,
} from './calls.dto';
import type { Answers } from './input-requests';
import { RestCalls } from './rest-calls.service';

/** The questions of a call that was made with `Prefer: questions`. Only its caller has them. */
@Controller('api/v1')
export class QuestionsController {
  constructor(
    private readonly rest: RestCalls,
    private readonly registry: CallRegistry,
    private readonly calls: OwnCalls,
    private readonly questions: CallQuestions,
  ) {}

  /** Tell whether a call still waits for these answers. If it has ended, an empty answer gets its result. */
  @Get('questions/:state')
  @Access('call')
  @ApiOkResponse({ standardSchema: waitingSchema })
  read(@CurrentCaller() caller: Caller, @Param('state') state: string): WaitingResponse {
    return { waiting: this.registry.isWaiting(caller, state) };
  }

  /** Answer the questions that came with this requestState. The reply is the call's. */
  @Post('questions/:state')
  @Access('call')
  @HttpCode(200)
  @UseInterceptors(JsonInterceptor)
  @ApiOkResponse({ standardSchema: callSchema })
  @ApiAcceptedResponse({ standardSchema: callSchema, description: 'The call is still running' })
  answer(
    @CurrentCaller() caller: Caller,
    @Param('state') state: string,
    @Body() { inputResponses }: AnswersDto,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<CallResponse> {
    return this.rest.answer(caller, state, inputResponses, reply);
  }

  /** Cancel the call that waits for these answers. */
  @Delete('questions/:state')
  @Access('call')
  @HttpCode(204)
  cancel(@CurrentCaller() caller: Caller, @Param('state') state: string): void {
    this.rest.cancel(caller, state);
  }

  /** List the open questions of a call that answered with its id. */
  @Get('calls/:id/questions')
  @Access('call')
  @ApiOkResponse({ standardSchema: questionsSchema })
  async list(@CurrentCaller() caller: Caller, @Param('id') id: string): Promise<QuestionsResponse> {
    return { inputRequests: await this.questions.unanswered(await this.calls.find(caller, id)) };
  }

  /** Answer the open questions of a call that answered with its id. */
  @Post('calls/:id/questions')
  @Access('call')
  @HttpCode(204)
  @UseInterceptors(JsonInterceptor)
  async reply(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Body() { inputResponses }: AnswersDto,
  ): Promise<void> {
    await this.calls.find(caller, id);
    // `CallQuestions` refuses what is no answer to its question.
    const replies = Object.entries(inputResponses as Answers).map(
      ([key, result]) => [key, { result }] as const,
    );
    await this.questions.reply(id, Object.fromEntries(replies));
  }
}
