import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { type BuiltinTool, builtinTool } from '../../gateway/builtin-tool';
import { alias, commandText, tty } from '../parameters';
import { encoding, FilesService, readResult, writeResult } from './files.service';

const file = {
  host: alias,
  path: commandText
    .refine((path) => !path.includes('\n'), 'Must be one line')
    .describe('Absolute, or relative to the home directory'),
};

const rights = {
  // The strings too, as `run` takes them.
  sudo: z
    .union([z.boolean(), z.enum(['true', 'false'])])
    .default(false)
    .transform((value) => String(value) === 'true')
    .describe('Act as root'),
  tty,
};

@Injectable()
export class FilesTools {
  constructor(private readonly files: FilesService) {}

  readonly tools: BuiltinTool[] = [
    builtinTool({
      name: 'read_file',
      title: 'Read a file',
      description:
        'Read a file on an SSH host, or a range of its bytes. What is not UTF-8 text comes as base64. ' +
        'A long file comes in pieces: go on from next_offset.',
      scope: 'hosts:run',
      hints: ['readOnly', 'idempotent', 'openWorld'],
      input: z.object({
        ...file,
        offset: z.int().min(0).default(0).describe('Bytes to skip'),
        length: z.int().min(1).nullable().default(null).describe('Bytes to read at most'),
        ...rights,
      }),
      output: readResult,
      run: (args, context) => this.files.read(args, context),
    }),
    builtinTool({
      name: 'write_file',
      title: 'Write a file',
      description:
        'Create or replace a whole file on an SSH host, atomically, keeping its mode and owner. Returns a diff.',
      scope: 'hosts:run',
      hints: ['destructive', 'idempotent', 'openWorld'],
      unlogged: ['content'],
      input: z.object({
        ...file,
        content: z.string(),
        encoding: encoding.default('utf8').describe('Of content'),
        ...rights,
      }),
      output: writeResult,
      run: (args, context) => this.files.write(args, context),
    }),
  ];
}
