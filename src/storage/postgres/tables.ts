import { EntitySchema } from 'typeorm';

// The tables themselves are made by migrations/, never from these.

export interface UploadRow {
  id: string;
  user_id: string | null;
  mcp_tool_name: string | null;
  mcp_tool_code: string | null;
}

export const Uploads = new EntitySchema<UploadRow>({
  name: 'agents_mcp_box',
  columns: {
    id: { type: 'varchar', primary: true },
    user_id: { type: 'varchar', nullable: true },
    mcp_tool_name: { type: 'varchar', nullable: true },
    mcp_tool_code: { type: 'text', nullable: true },
  },
});

export const Entries = new EntitySchema<{ id: string; mcp_tool_name: string | null; rest: string }>(
  {
    name: 'mcp_box_entries',
    columns: {
      id: { type: 'varchar', primary: true },
      mcp_tool_name: { type: 'varchar', nullable: true },
      rest: { type: 'text' },
    },
  },
);

export const Declarations = new EntitySchema<{ code_hash: string; declaration: string }>({
  name: 'mcp_box_declarations',
  columns: { code_hash: { type: 'varchar', primary: true }, declaration: { type: 'text' } },
});

export const Records = new EntitySchema<{ kind: string; id: string; value: string }>({
  name: 'mcp_box_records',
  columns: {
    kind: { type: 'varchar', primary: true },
    id: { type: 'varchar', primary: true },
    value: { type: 'text' },
  },
});

export const TABLES = [Uploads, Entries, Declarations, Records];
