import {
  Controller,
  HttpCode,
  Post,
  Query,
  Req,
  ServiceUnavailableException,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { Access, CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { Settings } from '../config/settings';
import { mcpUrls } from '../http/urls';
import { LoadError, SandboxUnavailableError } from '../sandbox/sandbox.errors';
import { StoreUnavailableError } from '../storage/store';
import { NameTakenError } from './name-conflict';
import { readUpload } from './read-upload';
import { UploadNameDto } from './upload-name.dto';
import { UploadsService } from './uploads.service';

interface Outcome {
  /** 0: done. 1: the name is taken, or unknown. 2: the code cannot be loaded. */
  readonly result: 0 | 1 | 2;
  readonly error: string;
}

interface Added extends Outcome {
  readonly transport: 'sse';
  readonly mcp_box_url: string;
  readonly mcp_url: string;
  readonly tools: readonly string[];
  readonly warnings?: readonly string[];
}

function outcomeOf(error: unknown): Outcome {
  if (error instanceof NameTakenError) return { result: 1, error: error.message };
  if (error instanceof LoadError || error instanceof SandboxUnavailableError) {
    return { result: 2, error: error.message };
  }
  if (error instanceof StoreUnavailableError) throw new ServiceUnavailableException(error.message);
  throw error;
}

/** The two routes that existing scripts call. They report an outcome in the body, under HTTP 200. */
@Controller()
export class OldRoutesController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly settings: Settings,
  ) {}

  @Post('add_mcp_tool')
  @Access('author')
  @HttpCode(200)
  async add(
    @Query() { mcp_tool_name: name }: UploadNameDto,
    @Req() request: FastifyRequest,
    @CurrentCaller() caller: Caller,
  ): Promise<Added | Outcome> {
    try {
      const { code } = await readUpload(request, this.settings.limits);
      const { tools, warnings } = await this.uploads.add(name, code, caller);
      const { sse, mcp } = mcpUrls(this.settings, request.hostname);
      const added = { transport: 'sse', mcp_box_url: sse, mcp_url: mcp, tools } as const;
      return { result: 0, error: '', ...added, ...(warnings.length > 0 && { warnings }) };
    } catch (error) {
      return outcomeOf(error);
    }
  }

  @Post('remove_mcp_tool')
  @Access('author')
  @HttpCode(200)
  remove(
    @Query() { mcp_tool_name: name }: UploadNameDto,
    @CurrentCaller() caller: Caller,
  ): Promise<Outcome> {
    return this.uploads
      .remove(name, caller)
      .then(
        (removed) =>
          removed
            ? { result: 0, error: '' }
            : { result: 1, error: `There is no upload named "${name}".` },
        outcomeOf,
      );
  }
}
