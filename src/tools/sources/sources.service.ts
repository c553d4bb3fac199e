import { Injectable } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import type { Program, ProgramOptions } from '../../sandbox/program';
import type { Declaration, StoredUpload } from '../../storage/uploads/stored-upload';
import { contentDefinitions, toolDefinitions } from '../schemas/tool-definitions';
import { FileSourceKind } from './file/file-source';
import type { Pins, SourceKind } from './source-kind';

export const SOURCE_KINDS = { file: FileSourceKind };

/** Where an upload's code comes from: the union of the sources that the kinds above take. */
export type Source = Parameters<
  InstanceType<(typeof SOURCE_KINDS)[keyof typeof SOURCE_KINDS]>['resolve']
>[0];

export function sourceOf({ code }: Pick<StoredUpload, 'code'>): Source {
  return { kind: 'file', code };
}

/** Passes each source to its kind, so that no other code asks which kind it has. */
@Injectable()
export class SourcesService {
  constructor(private readonly moduleRef: ModuleRef) {}

  /** Finds out what the source declares, and checks it. Stores and publishes nothing. */
  async describe(source: Source, options: ProgramOptions): Promise<Declaration> {
    const kind = this.kindOf(source);
    const { pins, listings } = await kind.describe(source, options, kind.resolve(source));
    return { tools: toolDefinitions(listings.tools), ...contentDefinitions(listings), pins };
  }

  warnings(source: Source, pins: Pins): string[] {
    return this.kindOf(source).warnings(source, pins);
  }

  launch(source: Source, options: ProgramOptions, pins: Pins): Program {
    return this.kindOf(source).launch(source, options, pins);
  }

  private kindOf({ kind }: Source): SourceKind<Source> {
    return this.moduleRef.get<SourceKind<Source>>(SOURCE_KINDS[kind]);
  }
}
