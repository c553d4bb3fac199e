import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { Busboy } from '@fastify/busboy';
import {
  BadRequestException,
  Injectable,
  PayloadTooLargeException,
  RequestTimeoutException,
} from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { attempt } from '../../common/attempt';
import { parsedSize, withoutFarDepths } from '../../common/deep-json';
import { parseVerbatimJson } from '../../common/exact-json';
import { filesTakenBy, JSON_FIELD, UNKNOWN_TYPE } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { InvalidError, NotFoundError } from '../../common/refusals';
import { alternatives, type Schema } from '../../common/schema-reference';
import { decodeBytes } from '../../common/text';
import { within } from '../../common/within';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { MAX_FILES } from '../../files/call-files';
import { FileRefusedError } from '../../files/file-space';
import { FileStore } from '../../files/file-store.service';
import type { StoredFile } from '../../files/stored-file';
import { parseJsonText } from '../../http/body';
import { discardBody } from '../../http/discard-body';
import { RetryLaterException } from '../../http/exceptions';
import { CallRefusedError } from '../call';
import { onceClosed } from '../call-body.service';
import { CallService } from '../call.service';
import { QueueSize } from '../queue-size.service';
import type { Reservation } from '../reservation';

/** Allows for multipart overhead, so that a file of exactly the limit passes the early check. */
const FRAMING_BYTES = 64 * 1024;

export interface ArgumentsBody {
  readonly args: Record<string, unknown>;
  readonly reservation: Reservation;
}

interface Part {
  readonly field: string;
  readonly stream: Readable;
  readonly name?: string;
  readonly mimeType: string;
}

/** What has been read of one form. */
interface Form {
  readonly caller: Caller;
  readonly schema: Schema;
  readonly reservation: Reservation;
  readonly files: StoredFile[];
  readonly values: Map<string, unknown[]>;
  textBytes: number;
  fileBytes: number;
  isClosed: boolean;
}

/** Reads a call's arguments from `multipart/form-data`, whose files go to disk as they arrive. */
@Injectable()
export class CallFormReader {
  constructor(
    private readonly calls: CallService,
    private readonly catalogue: CatalogueService,
    private readonly store: FileStore,
    private readonly queue: QueueSize,
    private readonly settings: Settings,
  ) {}

  /** The header alone does not tell, since JSON is taken whatever its content type. */
  async isForm(request: IncomingMessage): Promise<boolean> {
    const { 'content-type': type = '', 'content-length': length } = request.headers;
    if (!/^multipart\/form-data\s*;.*boundary=/i.test(type) || length === '0') return false;
    const readable = once(request, 'readable').catch(() => undefined);
    if (!(await within(this.settings.limits.sendSeconds * 1000, readable))) throw this.stalled();
    const first = request.read() as Buffer | null;
    if (first) request.unshift(first);
    return !/^\s*\{/.test(first ? decodeBytes(first.subarray(0, 64)) : '');
  }

  /** The files last until the response closes. */
  async read(caller: Caller, tool: string, response: ServerResponse): Promise<ArgumentsBody> {
    const request = response.req;
    try {
      if (!this.calls.definitionFor(caller, tool)) await this.catalogue.upToDate();
      const schema = this.calls.definitionFor(caller, tool)?.inputSchema;
      if (!schema) throw new NotFoundError(`Unknown tool: ${tool}`);
      const declared = Number(request.headers['content-length'] ?? 0);
      if (declared > FRAMING_BYTES) this.store.assertRoom(caller, declared - FRAMING_BYTES);
      const form = this.open(caller, schema, response);
      await this.readParts(request, (part) => this.readPart(form, part));
      return { args: this.argumentsOf(form), reservation: form.reservation };
    } catch (error) {
      discardBody(request.unpipe());
      request.resume();
      if (!(error instanceof CallRefusedError)) throw error;
      throw new RetryLaterException(error.status, error.message, error.retrySeconds ?? 1);
    }
  }

  private open(caller: Caller, schema: Schema, response: ServerResponse): Form {
    const form: Form = {
      caller,
      schema,
      reservation: this.queue.reserve(caller),
      files: [],
      values: new Map(),
      textBytes: 0,
      fileBytes: 0,
      isClosed: false,
    };
    onceClosed(response, () => {
      form.isClosed = true;
      form.reservation.release();
      for (const file of form.files) {
        this.store.unlist(file.id);
        file.release();
      }
    });
    return form;
  }

  /** Gives the parts to `read` one at a time. */
  private readParts(request: IncomingMessage, read: (part: Part) => Promise<void>): Promise<void> {
    const { sendSeconds } = this.settings.limits;
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve, reject) => {
      timer = setTimeout(() => reject(this.stalled()), sendSeconds * 1000).unref();
      const malformed = ({ message }: Error): void =>
        reject(new BadRequestException(`The form cannot be read: ${message}.`));
      const headers = { 'content-type': request.headers['content-type'] ?? '' };
      const limits = { parts: MAX_FILES };
      const parser = attempt(() => new Busboy({ headers, limits, isPartAFile: () => true }));
      if (!parser || request.destroyed)
        return malformed(new Error('it is cut off or has no boundary'));
      let reading = Promise.resolve();
      parser
        .on('file', (field, stream, name, _encoding, mimeType) => {
          stream.on('error', malformed);
          reading = reading.then(() => read({ field, stream, name, mimeType }));
          reading.catch(reject);
        })
        .on('partsLimit', () => malformed(new Error(`it has more than ${MAX_FILES} fields`)))
        .on('error', malformed)
        .on('finish', () => resolve(reading));
      request.on('error', malformed).on('data', () => timer.refresh());
      request.pipe(parser);
    }).finally(() => clearTimeout(timer));
  }

  private async readPart(form: Form, part: Part): Promise<void> {
    const { field, name } = part;
    const takesFiles = filesTakenBy(parameterOf(form.schema, field), form.schema);
    if (name && !takesFiles && field !== JSON_FIELD) {
      throw new InvalidError(
        `The form has a file in ${JSON.stringify(field)}, but the tool has no such parameter of type File.`,
      );
    }
    const value =
      name && takesFiles ? await this.readFile(form, part) : await this.readText(form, part);
    // A browser sends an empty part for a file that was not chosen.
    if (takesFiles && value === '') return;
    form.values.set(field, [...(form.values.get(field) ?? []), value]);
  }

  private async readFile(form: Form, { stream, name = '', mimeType }: Part): Promise<object> {
    assertOpen(form);
    const { limits } = this.settings;
    const file = this.store.create(form.caller, {
      // Browsers and curl write a quote like this.
      name: name.replaceAll('%22', '"'),
      // The parser reports a missing type as text/plain. The guest goes by the name instead.
      mimeType: mimeType === 'text/plain' ? UNKNOWN_TYPE : mimeType,
    });
    form.files.push(file);
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      await file.append(chunk);
      form.fileBytes += chunk.length;
      if (form.fileBytes > limits.fileBytes) {
        const limit = quoteLimit(limits, 'fileBytes');
        throw new FileRefusedError(`Together, the files are larger than ${limit}.`, 413);
      }
    }
    await file.finish();
    assertOpen(form);
    const { uri } = this.store.publish(form.caller, file);
    return { uri, name: file.name, size: file.size };
  }

  private async readText(form: Form, { stream }: Part): Promise<string> {
    const { limits } = this.settings;
    const chunks: Buffer[] = [];
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      form.textBytes += chunk.length;
      if (form.textBytes > limits.argumentBytes) {
        const limit = quoteLimit(limits, 'argumentBytes');
        throw new PayloadTooLargeException(`The form's text fields are too large (${limit}).`);
      }
      form.reservation.growTo(form.textBytes);
      chunks.push(chunk);
    }
    return decodeBytes(Buffer.concat(chunks));
  }

  /**
   * The tool parses numbers and JSON from text itself. The schema is needed only to detect one-item
   * lists.
   */
  private argumentsOf({ schema, values, reservation, textBytes }: Form): Record<string, unknown> {
    const [text = '', rival] = (values.get(JSON_FIELD) ?? []) as string[];
    const json = withoutFarDepths(text, this.settings.limits.depth);
    reservation.growToParsed(textBytes - text.length + parsedSize(json));
    const given = parseJsonText(json, `The field ${JSON_FIELD}`, parseVerbatimJson);
    if (!isObject(given) || rival !== undefined) {
      throw new InvalidError(`The field ${JSON_FIELD} must be one JSON object of arguments.`);
    }
    values.delete(JSON_FIELD);
    const fields = [...values].map(([field, all]) => {
      const [first] = all;
      const types = alternatives(parameterOf(schema, field), schema).map(({ type }) => type);
      const isItem =
        types.includes('array') &&
        types.every((type) => type === 'array' || type === 'null') &&
        !(typeof first === 'string' && /^\s*\[/.test(first));
      return [field, all.length > 1 || isItem ? all : first] as const;
    });
    return { ...given, ...Object.fromEntries(fields) };
  }

  private stalled(): Error {
    const limit = quoteLimit(this.settings.limits, 'sendSeconds');
    return new RequestTimeoutException(`The rest of the request did not come (${limit}).`);
  }
}

function parameterOf({ properties }: Schema, name: string): unknown {
  return isObject(properties) && Object.hasOwn(properties, name) ? properties[name] : undefined;
}

/** A file stored after the response has closed would never be released. */
function assertOpen({ isClosed }: Form): void {
  if (isClosed) throw new BadRequestException('The request was cut off.');
}
