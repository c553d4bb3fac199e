import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { LogFilter } from '../logs/log.repository';

// The tables are made by migrations/, never from these classes. Their JSON is kept as text.

/** The table that older deployments have, and that their scripts write to. */
@Entity('agents_mcp_box')
export class UploadEntity {
  @PrimaryColumn('varchar') id!: string;
  @Column('varchar', { nullable: true }) user_id!: string | null;
  @Column('varchar', { nullable: true }) mcp_tool_name!: string | null;
  @Column('text', { nullable: true }) mcp_tool_code!: string | null;
}

/** An upload's data that has no column in its row. It is valid only while the id and the name match. */
@Entity('mcp_box_entries')
export class UploadExtrasEntity {
  @PrimaryColumn('varchar') id!: string;
  @Column('varchar', { nullable: true }) mcp_tool_name!: string | null;
  @Column({ type: 'bigint', insert: false, update: false }) position!: string;
  @Column('text') rest!: string;
}

@Entity('mcp_box_declarations')
export class DeclarationEntity {
  @PrimaryColumn('varchar') code_hash!: string;
  @Column('text') declaration!: string;
}

/** Keys, roles, secrets, earlier versions and the other records that a backup holds. */
@Entity('mcp_box_records')
export class RecordEntity {
  @PrimaryColumn('varchar') kind!: string;
  @PrimaryColumn('varchar') id!: string;
  @Column('text') value!: string;
}

/** The records of `UNWATCHED_KINDS`. */
@Entity('mcp_box_state')
export class StateEntity extends RecordEntity {}

@Entity('mcp_box_journal')
export class LogEntity {
  @PrimaryColumn('varchar') journal!: 'calls' | 'audit';
  @PrimaryColumn('varchar') id!: string;
  @Column('jsonb') labels!: LogFilter;
  @Column('text') entry!: string;
}

@Entity('mcp_box_archives')
export class ArchiveEntity {
  @PrimaryColumn('varchar') hash!: string;
  @Column('timestamptz') saved_at!: Date;
  @Column('bytea') bytes!: Buffer;
}

/** Those whose triggers announce a change. */
export const WATCHED_ENTITIES = [UploadEntity, UploadExtrasEntity, DeclarationEntity, RecordEntity];
export const ENTITIES = [...WATCHED_ENTITIES, LogEntity, ArchiveEntity, StateEntity];
