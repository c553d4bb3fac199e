import { Matches } from 'class-validator';

export class UploadNameDto {
  @Matches(/^(?=.*\S)\P{Cc}{1,200}$/u, {
    message: 'Name the upload once, with ?mcp_tool_name=NAME: 1 to 200 printable characters.',
  })
  readonly mcp_tool_name!: string;
}
