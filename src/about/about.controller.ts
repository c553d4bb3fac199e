import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Controller, Get, Req } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { CurrentCaller } from '../access/access.guard';
import { type Caller, may } from '../access/caller';
import { whyKeyIsAlwaysNeeded } from '../access/trust';
import { attempt } from '../common/attempt';
import { VERSION } from '../common/version';
import { parseEnvFile } from '../config/env-file';
import { Settings } from '../config/settings';
import { Access } from '../http/access.decorator';
import { mcpUrls } from '../http/urls';
import { SandboxService } from '../sandbox/sandbox.service';
import { Store } from '../storage/store';
import { type About, aboutSchema } from './about.dto';
import { OpenApiService } from './openapi.service';
import { stdioEnvironment, type StdioEnvironment } from './stdio-environment';

const MAIN = join(__dirname, '..', 'main.js');
/** Such a command has the container's variables, and passes on none of the client's. */
const ENTERS_CONTAINER = /\b(docker|podman|nerdctl|kubectl)\b.* exec /;

@Controller()
export class AboutController {
  constructor(
    private readonly settings: Settings,
    private readonly store: Store,
    private readonly sandbox: SandboxService,
    private readonly openApi: OpenApiService,
  ) {}

  /** Get the server's version and URLs, and the caller's identity. */
  @Get('api/v1/about')
  @Access('call')
  @ApiOkResponse({ standardSchema: aboutSchema })
  read(@CurrentCaller() caller: Caller, @Req() { hostname }: FastifyRequest): About {
    const { mcp, sse } = mcpUrls(this.settings, hostname);
    return {
      version: VERSION,
      mcp_url: mcp,
      sse_url: sse,
      needs_key: whyKeyIsAlwaysNeeded(this.settings) !== undefined,
      oauth: this.settings.oauth.issuer !== undefined,
      toolsets: this.settings.gateway.toolsets,
      caller: {
        id: caller.id,
        name: caller.name,
        scopes: [...caller.scopes],
        roles: [...(caller.roles ?? [])],
      },
      server: may(caller, 'admin') ? this.server() : undefined,
    };
  }

  /** Get this OpenAPI document. */
  @Get('openapi.json')
  @Access('call')
  @ApiOkResponse({ content: { 'application/json': {} } })
  document(): object {
    return this.openApi.read();
  }

  private server(): About['server'] {
    const { name, problem, warnings } = this.sandbox.status;
    const command = this.settings.general.command?.split(/\s+/) ?? [process.execPath, MAIN];
    const sandbox = { name, problem, warnings: [...warnings] };
    const { home } = this.settings;
    return {
      store: this.store.description,
      home,
      command,
      ...this.environmentFor(command),
      sandbox,
    };
  }

  private environmentFor(command: readonly string[]): StdioEnvironment {
    if (ENTERS_CONTAINER.test(command.join(' '))) return { env: {}, secrets: [] };
    const homeFile = attempt(() => parseEnvFile(readFileSync(join(this.settings.home, '.env'))));
    return stdioEnvironment(process.env, homeFile ?? {});
  }
}
