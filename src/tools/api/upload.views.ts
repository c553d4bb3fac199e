import { z } from 'zod';

// What the routes for uploads answer. Clients import the types, and /openapi.json shows the schemas.

const definition = z.record(z.string(), z.unknown());

export const uploadSummary = z.object({
  name: z.string(),
  version: z.int(),
  owner: z.string().nullable(),
  updated_at: z.string().nullable(),
  status: z.enum(['served', 'disabled', 'importing', 'failed']),
  /** Why it has failed. */
  error: z.string().optional(),
  default_policy: z.boolean(),
  tools: z.array(z.looseObject({ name: z.string(), description: z.string().optional() })),
});

export const uploadDetail = uploadSummary.extend({
  code: z.string(),
  etag: z.string(),
  /** Every package, at its exact version. */
  requirements: z.array(z.string()),
  resources: z.array(definition),
  resource_templates: z.array(definition),
  prompts: z.array(definition),
});

export const savedUpload = uploadDetail.extend({
  status: z.enum([...uploadSummary.shape.status.options, 'checked']),
  warnings: z.array(z.string()),
});

export const versionSummary = z.object({
  version: z.int(),
  current: z.boolean(),
  saved_at: z.string().nullable(),
  saved_by: z.string().nullable(),
  restored_from: z.int().nullable(),
  tools: z.array(z.string()),
  requirements: z.array(z.string()),
});

export const versionDetail = versionSummary.extend({ code: z.string() });

export const dataUsage = z.object({ bytes: z.int() });

export type UploadSummary = z.output<typeof uploadSummary>;
export type UploadDetail = z.output<typeof uploadDetail>;
export type SavedUploadView = z.output<typeof savedUpload>;
export type VersionSummary = z.output<typeof versionSummary>;
export type VersionDetail = z.output<typeof versionDetail>;
