import { EventEmitter, on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Body, Controller, HttpCode, Post, Res, UseInterceptors } from '@nestjs/common';
import { ApiOkResponse, ApiProduces } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { InvalidError } from '../../common/refusals';
import { Access } from '../../http/access.decorator';
import { BodyInterceptor, JsonInterceptor, parseJsonBody, readBody } from '../../http/body';
import { KEEP_ALIVE_MS, streamEvents } from '../../http/event-stream';
import { lineNamedIn, toHttpException } from '../../http/exceptions';
import { UploadQueryService } from '../api/upload-query.service';
import { savedUpload, type SavedUploadResponse } from '../api/uploads.dto';
import { listServers } from './pasted-settings';
import {
  listedServer,
  type ListedServer,
  PreviewDto,
  type PreviewEvent,
  previewStream,
  PublishDto,
  SettingsDto,
} from './previews.dto';
import { PreviewsService } from './previews.service';

const MAX_BODY_MIB = 64;

/** A file, or a token with its declaration and its lock, may be larger than other JSON. */
class LargeJsonInterceptor extends BodyInterceptor {
  protected async parse(request: IncomingMessage): Promise<unknown> {
    const refusal = `The upload is too large (over ${MAX_BODY_MIB} MiB as it is sent).`;
    return parseJsonBody(await readBody(request, MAX_BODY_MIB * 1024 * 1024, refusal));
  }
}

function failureOf(error: unknown): PreviewEvent {
  const exception = toHttpException(error);
  const line = error instanceof InvalidError ? lineNamedIn(error.message) : undefined;
  return { error: exception.message, statusCode: exception.getStatus(), line };
}

@Controller('api/v1/previews')
export class PreviewsController {
  constructor(
    private readonly previews: PreviewsService,
    private readonly queries: UploadQueryService,
  ) {}

  /** Load an upload without storing it, and follow its stages as server-sent events. */
  @Post()
  @Access('admin')
  @HttpCode(200)
  @UseInterceptors(LargeJsonInterceptor)
  @ApiProduces('text/event-stream')
  @ApiOkResponse({ standardSchema: previewStream })
  preview(
    @CurrentCaller() caller: Caller,
    @Body() dto: PreviewDto,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return streamEvents(reply, (signal) => this.follow(caller, dto, signal));
  }

  /** Publish exactly what a preview showed. */
  @Post('publish')
  @Access('admin')
  @HttpCode(200)
  @UseInterceptors(LargeJsonInterceptor)
  @ApiOkResponse({ standardSchema: savedUpload })
  async publish(
    @CurrentCaller() caller: Caller,
    @Body() { token }: PublishDto,
  ): Promise<SavedUploadResponse> {
    return this.queries.saved(await this.previews.publish(caller, token));
  }

  /** List the servers in an MCP client's settings, and what each needs to be added. */
  @Post('servers')
  @Access('admin')
  @HttpCode(200)
  @UseInterceptors(JsonInterceptor)
  @ApiOkResponse({ standardSchema: z.object({ servers: z.array(listedServer) }) })
  async servers(@Body() { text }: SettingsDto): Promise<{ servers: ListedServer[] }> {
    return { servers: await listServers(text) };
  }

  /** An empty batch keeps the stream alive through a long install. */
  private async *follow(
    caller: Caller,
    dto: PreviewDto,
    signal: AbortSignal,
  ): AsyncIterable<PreviewEvent[]> {
    const emitter = new EventEmitter();
    const batches = on(emitter, 'batch', { signal }) as AsyncIterable<PreviewEvent[]>;
    const begin = (stage: string): void => {
      signal.throwIfAborted();
      emitter.emit('batch', { stage });
    };
    const timer = setInterval(() => emitter.emit('batch'), KEEP_ALIVE_MS / 3);
    this.previews.preview(caller, dto, { signal, begin }).then(
      (outcome) => emitter.emit('batch', outcome),
      (error: unknown) => signal.aborted || emitter.emit('batch', failureOf(error)),
    );
    try {
      for await (const batch of batches) {
        yield batch;
        if (batch.some((event) => !('stage' in event))) return;
      }
    } finally {
      clearInterval(timer);
    }
  }
}
