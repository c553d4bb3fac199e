import type { IncomingMessage } from 'node:http';
import type { Tool } from '@modelcontextprotocol/server';
import {
  Body,
  Controller,
  type ExecutionContext,
  Get,
  Headers,
  HttpCode,
  Injectable,
  Param,
  Post,
  Query,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import {
  ApiAcceptedResponse,
  ApiBody,
  ApiConsumes,
  ApiHeader,
  ApiOkResponse,
} from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { callerIn, CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { parseVerbatimJson } from '../common/exact-json';
import { isObject } from '../common/is-object';
import { InvalidError, NotFoundError } from '../common/refusals';
import { decodeBytes } from '../common/text';
import { Access } from '../http/access.decorator';
import { BodyInterceptor, parseJsonText } from '../http/body';
import { type Page, pageOf, pageSchema } from '../http/page.dto';
import { CallBodyReader } from './call-body.service';
import { CallService } from './call.service';
import { type CallResponse, callSchema, CatalogueQuery, toolSchema } from './calls.dto';
import { rankTools } from './discovery/tool-ranking';
import { type ArgumentsBody, CallFormReader } from './files/call-form.service';
import { RestCalls } from './rest-calls.service';

/** A call's arguments have the limits that they have over MCP. */
@Injectable()
class ArgumentsInterceptor extends BodyInterceptor {
  constructor(
    private readonly bodies: CallBodyReader,
    private readonly forms: CallFormReader,
  ) {
    super();
  }

  protected async parse(
    request: IncomingMessage,
    context: ExecutionContext,
  ): Promise<ArgumentsBody> {
    const { raw } = context.switchToHttp().getResponse<FastifyReply>();
    if (await this.forms.isForm(request)) {
      const { params } = context
        .switchToHttp()
        .getRequest<FastifyRequest<{ Params: { tool: string } }>>();
      return this.forms.read(callerIn(context), params.tool, raw);
    }
    const { json, reservation } = await this.bodies.read(callerIn(context), raw, decodeBytes);
    const args = parseJsonText(json, 'The body', parseVerbatimJson);
    if (isObject(args)) return { args, reservation };
    throw new InvalidError('The body must be a JSON object of the arguments.');
  }
}

/** The catalogue and the call path, for programs that do not speak MCP. */
@Controller('api/v1')
export class CallsController {
  constructor(
    private readonly calls: CallService,
    private readonly rest: RestCalls,
  ) {}

  /** List the tools that the caller may call, by name, or with q the best match first. */
  @Get('catalogue')
  @Access('call')
  @ApiOkResponse({ standardSchema: pageSchema(toolSchema) })
  async list(@CurrentCaller() caller: Caller, @Query() query: CatalogueQuery): Promise<Page<Tool>> {
    const tools = await this.calls.list(caller, 'tools');
    if (!query.q?.trim()) return pageOf(tools, ({ name }) => name, query);
    const ranked = rankTools(tools, query.q);
    const ranks = new Map(ranked.map((tool, rank) => [tool, String(rank).padStart(9, '0')]));
    return pageOf(ranked, (tool) => ranks.get(tool) ?? '', query);
  }

  /** Read a tool's definition. */
  @Get('catalogue/:tool')
  @Access('call')
  @ApiOkResponse({ standardSchema: toolSchema })
  async read(@CurrentCaller() caller: Caller, @Param('tool') tool: string): Promise<Tool> {
    const found = (await this.calls.list(caller, 'tools')).find(({ name }) => name === tool);
    if (found) return found;
    throw new NotFoundError(`Unknown tool: ${tool}`);
  }

  /** Call a tool; the body is its arguments, as JSON or as a form with files. The tool's own failure is a 200 with isError. */
  @Post('call/:tool')
  @Access('call')
  @HttpCode(200)
  @UseInterceptors(ArgumentsInterceptor)
  @ApiHeader({
    name: 'prefer',
    required: false,
    description:
      '`wait=5`: a long call answers with its id after 5 seconds. `questions`: the tool may ask questions',
  })
  @ApiConsumes('application/json', 'multipart/form-data')
  @ApiBody({ required: false, schema: { type: 'object' } })
  @ApiOkResponse({ standardSchema: callSchema })
  @ApiAcceptedResponse({
    standardSchema: callSchema,
    description:
      'The call is still running. Answer its inputRequests, or else call get_call with its call_id',
  })
  call(
    @CurrentCaller() caller: Caller,
    @Param('tool') name: string,
    @Body() { args, reservation }: ArgumentsBody,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('prefer') prefer = '',
  ): Promise<CallResponse> {
    const request = { method: 'tools/call', params: { name, arguments: args } } as const;
    return this.rest.start(caller, request, reservation, prefer, reply);
  }
}
