import type { IncomingMessage } from 'node:http';
import { type CallToolResult, ProtocolError, type Tool } from '@modelcontextprotocol/server';
import {
  Body,
  Controller,
  type ExecutionContext,
  Get,
  Headers,
  HttpCode,
  HttpException,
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
import { type Caller, may } from '../access/caller';
import { CatalogueService } from '../catalogue/catalogue.service';
import { isObject } from '../common/is-object';
import { InvalidError, NotFoundError } from '../common/refusals';
import { decodeBytes } from '../common/text';
import { isUrlElicitation, urlElicitationResult } from '../common/url-elicitation';
import { Settings } from '../config/settings';
import { filesUrlFor } from '../files/download';
import { Access } from '../http/access.decorator';
import { BodyInterceptor, parseJsonText } from '../http/body';
import { type Page, pageOf, pageSchema } from '../http/page.dto';
import { outputRead } from '../observability/activity/finished-call';
import { NOBODY_LISTENS } from './call';
import { CallBodyReader } from './call-body.service';
import { CallService } from './call.service';
import { type CallResponse, callSchema, CatalogueQuery, toolSchema } from './calls.dto';
import { rankTools } from './discovery/tool-ranking';
import { type ArgumentsBody, CallFormReader } from './files/call-form.service';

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
    const args = parseJsonText(json, 'The body');
    if (isObject(args)) return { args, reservation };
    throw new InvalidError('The body must be a JSON object of the arguments.');
  }
}

/** The catalogue and the call path, for programs that do not speak MCP. */
@Controller('api/v1')
export class CallsController {
  constructor(
    private readonly calls: CallService,
    private readonly catalogue: CatalogueService,
    private readonly settings: Settings,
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
    description: '`wait=5`: a long call answers with its id after 5 seconds',
  })
  @ApiConsumes('application/json', 'multipart/form-data')
  @ApiBody({ required: false, schema: { type: 'object' } })
  @ApiOkResponse({ standardSchema: callSchema })
  @ApiAcceptedResponse({
    standardSchema: callSchema,
    description: 'It goes on; call get_call with its call_id',
  })
  async call(
    @CurrentCaller() caller: Caller,
    @Param('tool') name: string,
    @Body() { args, reservation }: ArgumentsBody,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('prefer') prefer = '',
  ): Promise<CallResponse> {
    const params = { name, arguments: args };
    const wait = /(?:^|,)\s*wait=(\d+)/i.exec(prefer)?.[1];
    const client = {
      ...NOBODY_LISTENS,
      reservation,
      maxWaitSeconds: wait === undefined ? undefined : Number(wait),
    };
    const filesUrl = filesUrlFor(this.settings, reply.raw.req, '/api/v1');
    const call = this.calls.start(
      { ...caller, filesUrl },
      { method: 'tools/call', params },
      client,
    );
    reply.raw.once('close', call.cancel);
    const result = (await call.result.catch((error: unknown) => {
      if (isUrlElicitation(error)) return urlElicitationResult(error);
      throw error instanceof ProtocolError ? new NotFoundError(error.message) : error;
    })) as CallToolResult;
    if (call.detached) reply.status(202);
    const refusal = call.detached ? undefined : call.refusal;
    if (refusal?.retrySeconds) reply.header('Retry-After', refusal.retrySeconds);
    if (refusal) throw new HttpException(refusal.message, refusal.status);

    const duration_ms = Math.round((performance.now() - call.startedAt) * 100) / 100;
    await outputRead();
    const isAuthor =
      may(caller, 'admin') ||
      this.catalogue.findFor(caller, 'tools', name)?.origin?.author === caller.id;
    return {
      ...result,
      isError: result.isError ?? false,
      call_id: call.id,
      status: call.detached ? call.stored?.status : undefined,
      duration_ms,
      output: isAuthor ? call.output.text : undefined,
    };
  }
}
