import { ApiProperty, type ApiPropertyOptions, ApiSchema } from '@nestjs/swagger';
import { ArrayMaxSize, IsArray, IsOptional, IsString, Length, Matches } from 'class-validator';
import { z } from 'zod';
import { Checked } from '../../http/validation';

// Named, since a literal is copied into the OpenAPI document, where only JavaScript could read these.
const ARGUMENT = /^[^\0]{0,8192}$/;
const ONE_LINE = /^\P{Cc}*$/u;

const headers = z.record(z.string(), z.string());
const oauth = z.strictObject({
  client_id: z.string().min(1),
  /** Such as `${VENDOR_SECRET}`. */
  client_secret: z.string().min(1),
  scope: z.string().optional(),
});

function Shaped(schema: z.ZodType, expected: string): PropertyDecorator {
  const check = (value: unknown): void => {
    if (!schema.safeParse(value).success) throw new Error(`expected ${expected}`);
  };
  return Checked(check, z.toJSONSchema(schema, { target: 'openapi-3.0' }) as ApiPropertyOptions);
}

/** Names a project, a published server or a remote server. */
@ApiSchema({ additionalProperties: false })
export class SourceRequest {
  /** `pypi:NAME`, `npm:NAME`, a git URL, `archive:SHA256`, or the URL of an MCP server. */
  @Length(1, 2048)
  @IsString()
  readonly source!: string;

  /** The command-line arguments of a project or a published server. */
  @IsOptional()
  @Matches(ARGUMENT, { each: true, message: 'args must be strings with no NUL' })
  @ArrayMaxSize(256)
  @IsArray()
  @ApiProperty({ type: [String] })
  readonly args?: readonly string[];

  /** Which file, module or command to start, where there are several. */
  @IsOptional()
  @Length(1, 500)
  @IsString()
  readonly entry?: string;

  /** Where an archive came from, to be shown to people. */
  @IsOptional()
  @Length(1, 2048)
  @Matches(ONE_LINE, { message: 'origin must be one line of text' })
  readonly origin?: string;

  /** For a remote server. `${NAME}` in a value stands for the secret of that name. */
  @IsOptional()
  @Shaped(headers, 'an object such as {"Authorization": "Bearer ${VENDOR_TOKEN}"}')
  readonly headers?: z.output<typeof headers>;

  /** For a remote server: OAuth client credentials. */
  @IsOptional()
  @Shaped(oauth, 'an object such as {"client_id": "box", "client_secret": "${VENDOR_SECRET}"}')
  readonly oauth?: z.output<typeof oauth>;
}
