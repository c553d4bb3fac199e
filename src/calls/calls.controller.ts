import { type CallToolResult, ProtocolError, type Tool } from '@modelcontextprotocol/server';
import {
  Controller,
  Get,
  HttpCode,
  HttpException,
  Param,
  Post,
  Query,
  Req,
  Res,
} from '@nestjs/common';
import { IsOptional, IsString, MaxLength } from 'class-validator';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { CurrentCaller } from '../access/access.guard';
import { type Caller, may } from '../access/caller';
import { CatalogueService } from '../catalogue/catalogue.service';
import { isObject } from '../common/is-object';
import { InvalidError, NotFoundError } from '../common/refusals';
import { isUrlElicitation, urlElicitationResult } from '../common/url-elicitation';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { Access } from '../http/access.decorator';
import { parseJsonBody } from '../http/json-body';
import { Operation } from '../http/operation';
import { type Page, pageOf, PageQuery, pageSchema } from '../http/paging';
import { readBody } from '../http/read-body';
import { outputRead } from '../observability/activity/finished-call';
import { CallService } from './call.service';
import { callView, type CallView, toolView } from './calls.views';
import { rankTools } from './discovery/tool-ranking';

const NOBODY_LISTENS = { reportProgress: () => undefined, log: () => undefined };

class ToolParams {
  @IsString()
  readonly tool!: string;
}

class CatalogueQuery extends PageQuery {
  /** Keeps the tools that `search_tools` would find. Pages go by name all the same. */
  @IsOptional()
  @MaxLength(1000)
  @IsString()
  readonly q?: string;
}

/** The catalogue and the call path, for programs that do not speak MCP. */
@Controller('api/v1')
export class CallsController {
  constructor(
    private readonly calls: CallService,
    private readonly catalogue: CatalogueService,
    private readonly settings: Settings,
  ) {}

  @Get('catalogue')
  @Access('call')
  @Operation({
    summary: 'List the tools that the caller may call',
    query: CatalogueQuery,
    returns: pageSchema(toolView),
  })
  async list(@CurrentCaller() caller: Caller, @Query() query: CatalogueQuery): Promise<Page<Tool>> {
    return pageOf(
      rankTools(await this.calls.list(caller, 'tools'), query.q ?? ''),
      ({ name }) => name,
      query,
    );
  }

  @Get('catalogue/:tool')
  @Access('call')
  @Operation({ summary: "Read a tool's definition", params: ToolParams, returns: toolView })
  async read(@CurrentCaller() caller: Caller, @Param() { tool }: ToolParams): Promise<Tool> {
    const found = (await this.calls.list(caller, 'tools')).find(({ name }) => name === tool);
    if (found) return found;
    throw new NotFoundError(`Unknown tool: ${tool}`);
  }

  @Post('call/:tool')
  @Access('call')
  @HttpCode(200)
  @Operation({
    summary: "Call a tool; the body is its arguments. The tool's own failure is a 200 with isError",
    params: ToolParams,
    body: 'object',
    returns: callView,
  })
  async call(
    @CurrentCaller() caller: Caller,
    @Param() { tool: name }: ToolParams,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<CallView> {
    const args = await this.argumentsIn(request);
    const params = { name, arguments: args };
    const call = this.calls.start(caller, { method: 'tools/call', params }, NOBODY_LISTENS);
    reply.raw.once('close', call.cancel);
    const result = (await call.result.catch((error: unknown) => {
      if (isUrlElicitation(error)) return urlElicitationResult(error);
      throw error instanceof ProtocolError ? new NotFoundError(error.message) : error;
    })) as CallToolResult;
    const { refusal } = call;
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
      duration_ms,
      output: isAuthor ? call.output : undefined,
    };
  }

  private async argumentsIn({ raw }: FastifyRequest): Promise<Record<string, unknown>> {
    const { limits } = this.settings;
    const tooLarge = `The arguments are too large (${quoteLimit(limits, 'argumentBytes')}).`;
    const args = parseJsonBody(await readBody(raw, limits.argumentBytes, tooLarge), limits.depth);
    if (isObject(args)) return args;
    throw new InvalidError('The body must be a JSON object of the arguments.');
  }
}
