import { type INestApplication, Injectable } from '@nestjs/common';
import { DocumentBuilder, type OpenAPIObject, SwaggerModule } from '@nestjs/swagger';
import { z } from 'zod';
import { VERSION } from '../common/version';

const errorSchema = z.object({
  statusCode: z.int().optional(),
  error: z.string(),
  line: z.int().optional(),
});

/** `SwaggerModule.setup` is not used, as its routes would bypass the access guard. */
@Injectable()
export class OpenApiService {
  /** Set by the bootstrap, since Nest cannot inject the application. */
  app!: INestApplication;
  private document?: OpenAPIObject;

  read(): OpenAPIObject {
    const config = new DocumentBuilder()
      .setOpenAPIVersion('3.1.0')
      .setTitle('MCP Box')
      .setVersion(VERSION)
      .addSecurity('key', { type: 'http', scheme: 'bearer' })
      .addGlobalResponse({
        status: 'default',
        description: 'Nothing was changed, and `error` says why.',
        standardSchema: errorSchema,
      })
      .build();
    return (this.document ??= SwaggerModule.createDocument(this.app, config, {
      operationIdFactory: (controller, method) =>
        `${controller.replace(/Controller$/, '')}_${method}`,
      // zod's output form would rule out the fields that later releases add.
      standardSchemaConverter: (type) => {
        const { $schema, ...schema } = z.toJSONSchema(type as z.ZodType, { io: 'input' });
        return { schema };
      },
    }));
  }
}
