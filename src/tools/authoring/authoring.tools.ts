import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { hints, Toolset } from '../../catalogue/tool.decorators';
import { UploadQueryService } from '../api/upload-query.service';
import { UPLOAD_NAME, uploadSummary } from '../api/uploads.dto';
import type { Submission } from '../lifecycle/next-version';
import { SubmissionsService } from '../lifecycle/submissions.service';
import { UploadsService } from '../lifecycle/uploads.service';
import type { SavedUpload } from '../lifecycle/versions.service';
import { forClients } from '../schemas/client-schema';

const name = z
  .string()
  .refine((text) => UPLOAD_NAME.test(text), 'Must have 1 to 200 printable characters')
  .describe("The upload's name; its tools are named by the code");

const code = z
  .string()
  .describe(
    'A Python file. `mcp` is a ready-made global: put @mcp.tool above functions that have type hints and a docstring. ' +
      'List PyPI packages, one to a line, between <requirements> and </requirements> in the docstring at the top.',
  );

const declared = z.object({
  tools: z.array(z.looseObject({ name: z.string() })),
  warnings: z.array(z.string()),
});

function declaredBy({ upload, warnings }: SavedUpload): z.output<typeof declared> {
  const tools = upload.declaration.tools
    .map(forClients)
    .map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  return { tools, warnings: [...warnings] };
}

const checkUploadInput = z.object({ name, code });

const addUploadInput = checkUploadInput.extend({
  replace: z.boolean().default(false).describe('Replace your upload of that name'),
});

const addUploadResult = declared.extend({ version: z.int() });

const readUploadInput = z.object({
  name: name.optional(),
  cursor: z.string().optional().describe('The next_cursor of a list'),
});

const readUploadResult = z.object({
  uploads: z.array(uploadSummary.extend({ code: z.string().optional() })),
  next_cursor: z.string().nullable(),
});

const removeUploadInput = z.object({ name });

const removeUploadResult = z.object({ removed: z.string() });

/** Lets an agent write its own tools. What it writes gets the default policy, and nothing more. */
@McpController()
@Toolset('authoring')
export class AuthoringTools {
  constructor(
    private readonly uploads: UploadsService,
    private readonly queries: UploadQueryService,
    private readonly submissions: SubmissionsService,
  ) {}

  @Tool({
    name: 'box_check_upload',
    title: 'Check a tool file',
    description:
      'Import a Python file in the sandbox and show the tools that it declares, or its error. Stores nothing.',
    annotations: hints('readOnly', 'idempotent', 'openWorld'),
    parameters: checkUploadInput,
    outputSchema: declared,
  })
  @ToolScopes(['author'])
  async checkUpload(
    @Payload() args: z.output<typeof checkUploadInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof declared>> {
    const submission = this.submission({ ...args, replace: true });
    return declaredBy(await this.uploads.check(caller, submission));
  }

  @Tool({
    name: 'box_add_upload',
    title: 'Add your own tools',
    description:
      'Store a Python file; its functions become tools at once. They run in a sandbox with the public internet and a ' +
      'persistent working directory.',
    annotations: hints('destructive', 'openWorld'),
    parameters: addUploadInput,
    outputSchema: addUploadResult,
  })
  @ToolScopes(['author'])
  async addUpload(
    @Payload() args: z.output<typeof addUploadInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof addUploadResult>> {
    const saved = await this.uploads.submit(caller, this.submission(args));
    return { version: saved.upload.metadata.version, ...declaredBy(saved) };
  }

  @Tool({
    name: 'box_read_upload',
    title: 'Read your uploads',
    description: "Read an upload's code. With no name, list your uploads.",
    annotations: hints('readOnly', 'idempotent'),
    parameters: readUploadInput,
    outputSchema: readUploadResult,
  })
  @ToolScopes(['author'])
  async readUpload(
    @Payload() { name, cursor }: z.output<typeof readUploadInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof readUploadResult>> {
    if (name === undefined) {
      const { items, next_cursor } = await this.queries.list(caller, { limit: 50, cursor });
      return { uploads: items, next_cursor };
    }
    const detail = await this.queries.detail(caller, name);
    return { uploads: [{ ...uploadSummary.parse(detail), code: detail.code }], next_cursor: null };
  }

  @Tool({
    name: 'box_remove_upload',
    title: 'Remove your upload',
    description: 'Remove an upload of yours, and with it its tools.',
    annotations: hints('destructive'),
    parameters: removeUploadInput,
    outputSchema: removeUploadResult,
  })
  @ToolScopes(['author'])
  async removeUpload(
    @Payload() { name }: z.output<typeof removeUploadInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof removeUploadResult>> {
    await this.uploads.remove(caller, name, { ownOnly: true });
    return { removed: name };
  }

  private submission({ name, code, replace }: Submission): Submission {
    return { name, replace, ...this.submissions.ofFile({ code }) };
  }
}
