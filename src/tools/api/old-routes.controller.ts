import { Body, Controller, HttpCode, Post, Query, Req, UseInterceptors } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiOkResponse } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { ConflictError, InvalidError, NotFoundError } from '../../common/refusals';
import { Settings } from '../../config/settings';
import { Access } from '../../http/access.decorator';
import { mcpUrls } from '../../http/urls';
import { SandboxUnavailableError } from '../../sandbox/sandbox.errors';
import { UploadsService } from '../lifecycle/uploads.service';
import { toolNames } from '../lifecycle/versions.service';
import { NameTakenError } from '../publishing/name-conflict';
import { parseUpload, type UploadBody, UploadInterceptor } from './upload-body';
import { OldAddQuery, OldNameQuery } from './uploads.dto';

const outcome = z.object({
  result: z
    .literal([0, 1, 2])
    .describe('0: done. 1: the name is taken, or unknown. 2: the code cannot be loaded.'),
  error: z.string(),
});

const added = outcome.extend({
  transport: z.literal('sse').optional(),
  mcp_box_url: z.string().optional(),
  mcp_url: z.string().optional(),
  tools: z.array(z.string()).optional(),
  warnings: z.array(z.string()).readonly().optional(),
});

type Outcome = z.output<typeof outcome>;

function outcomeOf(error: unknown): Outcome {
  // These routes take no prefix, so they do not suggest one.
  if (error instanceof NameTakenError) return { result: 1, error: error.conflict };
  if (error instanceof ConflictError || error instanceof NotFoundError)
    return { result: 1, error: error.message };
  if (error instanceof InvalidError || error instanceof SandboxUnavailableError)
    return { result: 2, error: error.message };
  throw error;
}

/** The two routes that existing scripts call. They report an outcome in the body, under HTTP 200. */
@Controller()
export class OldRoutesController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly settings: Settings,
  ) {}

  /** Add an upload. */
  @Post('add_mcp_tool')
  @Access('author')
  @HttpCode(200)
  @UseInterceptors(UploadInterceptor)
  @ApiConsumes('text/plain')
  @ApiBody({ schema: { type: 'string', description: 'A Python file' } })
  @ApiOkResponse({ standardSchema: added })
  async add(
    @Query() { mcp_tool_name: name, policy }: OldAddQuery,
    @Body() body: UploadBody,
    @Req() { hostname }: FastifyRequest,
    @CurrentCaller() caller: Caller,
  ): Promise<z.output<typeof added>> {
    try {
      const sent = await parseUpload(body, policy);
      const saved = await this.uploads.submit(caller, { name, ...sent, replace: false });
      const { sse, mcp } = mcpUrls(this.settings, hostname);
      const where = { transport: 'sse', mcp_box_url: sse, mcp_url: mcp } as const;
      const warnings = saved.warnings.length > 0 ? saved.warnings : undefined;
      return { result: 0, error: '', ...where, tools: toolNames(saved), warnings };
    } catch (error) {
      return outcomeOf(error);
    }
  }

  /** Remove an upload. */
  @Post('remove_mcp_tool')
  @Access('author')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: outcome })
  remove(
    @Query() { mcp_tool_name: name }: OldNameQuery,
    @CurrentCaller() caller: Caller,
  ): Promise<Outcome> {
    return this.uploads.remove(caller, name).then(() => ({ result: 0, error: '' }), outcomeOf);
  }
}
