import { Injectable, Logger, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { MINUTE_MS } from '../../common/durations';
import { within } from '../../common/within';
import { Settings } from '../../config/settings';
import type { OtlpTracer } from './otlp-tracer';
import { traceOptions } from './trace-options';

/** How long a collector may hold up the server's stop. */
const FLUSH_MS = 2000;
const REPEAT_WARNING_MS = 10 * MINUTE_MS;

/** Loads the SDK where the environment asks for traces. No fault of theirs stops the server or a call. */
@Injectable()
export class TracingService implements OnModuleInit, OnApplicationShutdown {
  /** Absent where traces are off. */
  tracer?: OtlpTracer;
  private readonly logger = new Logger('Traces');
  private readonly warned = new LRUCache<string, true>({ max: 64, ttl: REPEAT_WARNING_MS });

  constructor(private readonly settings: Settings) {}

  async onModuleInit(): Promise<void> {
    try {
      const options = traceOptions(this.settings.traces);
      if (!options) return;
      const { OtlpTracer } = await import('./otlp-tracer.js');
      this.tracer = await OtlpTracer.create(options, this.warn);
      this.logger.log(`Traces are sent over OTLP (${options.protocol}).`);
    } catch (error) {
      this.warn(`Traces are off. ${(error as Error).message}`);
    }
  }

  async onApplicationShutdown(): Promise<void> {
    if (!this.tracer) return;
    const flushed = await within(FLUSH_MS, this.tracer.shutdown()).catch(() => false);
    if (!flushed) this.warn('The last spans were dropped, as the collector did not take them.');
  }

  /** A collector that is down fails every batch in the same way. */
  private readonly warn = (problem: string): void => {
    // gRPC quotes a header's value when it refuses it.
    const message = problem.replace(/(Metadata \w+(?: value)?) ".*"/s, '$1 "***"');
    const kind = message.replace(/\d+/g, '');
    if (this.warned.has(kind)) return;
    this.warned.set(kind, true);
    this.logger.warn(message);
  };
}
