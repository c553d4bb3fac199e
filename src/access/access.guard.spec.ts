import 'reflect-metadata';
import { rmSync } from 'node:fs';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { tempDirectory } from '../../test/support/box';
import { AppModule } from '../app.module';
import { configureAdminPort } from '../bootstrap/admin-port';
import { BoxStrategy } from '../gateway/box.strategy';
import { createHttpAdapter } from '../http/fastify-adapter';

@Controller()
class ForgetfulController {
  @Get('forgotten')
  forgotten() {
    return 'reached';
  }
}

@Module({ controllers: [ForgetfulController] })
class TestModule {}

it('refuses a route with no access rule, and every other route has one and a description', async () => {
  const home = tempDirectory();
  Object.assign(process.env, {
    MCP_BOX_HOME: home,
    MCP_BOX_AUTH: 'required',
    MCP_BOX_ADMIN_KEY: 'key',
    MCP_BOX_LOG_LEVEL: 'error',
    STORE_IN_FILE: 'true',
  });
  const listen = { host: 'localhost', mcpPort: 1, adminPort: 2 };
  const imports = [await AppModule.forRoot({ envFile: `${home}/.env`, listen })];
  const adapter = createHttpAdapter();
  const routes: { method: any; url: string }[] = [];
  adapter.getInstance().addHook('onRoute', ({ method, url }) => {
    if (method !== 'HEAD') routes.push({ method, url });
  });
  const app = await NestFactory.create<NestFastifyApplication>(
    { module: TestModule, imports },
    adapter,
    { logger: false, abortOnError: false, bodyParser: false },
  );
  configureAdminPort(app);
  app.connectMicroservice({ strategy: app.get(BoxStrategy) });
  await app.listen(0, '127.0.0.1');
  const base = await app.getUrl();

  const notRefusedForLackOfKey: Record<string, number> = {};
  for (const { method, url } of routes) {
    const { status } = await fetch(base + url, { method });
    if (status !== 401) notRefusedForLackOfKey[url] = status;
  }
  const withKey = await fetch(`${base}/forgotten`, { headers: { authorization: 'Bearer key' } });
  const openapi = await fetch(`${base}/openapi.json`, { headers: { authorization: 'Bearer key' } });
  const { paths } = (await openapi.json()) as any;
  await app.close();
  rmSync(home, { recursive: true });

  expect(routes.map(({ url }) => url)).toContain('/add_mcp_tool');
  expect(notRefusedForLackOfKey).toEqual({
    '/forgotten': 403,
    '/': 200,
    '/api/docs': 200,
    '/assets/:file': 404,
    '/api/v1/console-sessions': 422,
    '/healthz': 200,
    '/readyz': 200,
  });
  expect(withKey.status).toBe(403);
  const undescribed = routes.filter(
    ({ method, url }) => !paths[url.replace(/:(\w+)/g, '{$1}')]?.[method.toLowerCase()],
  );
  expect(undescribed).toEqual([]);
});
