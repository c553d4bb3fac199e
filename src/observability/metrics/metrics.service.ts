import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** Authors choose the names, so only this many get series of their own. */
const MAX_TOOL_LABELS = 200;
const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

@Injectable()
export class MetricsService {
  private readonly registry = new Registry();
  private readonly tools = new Set<string>();
  private watchesProcess = false;

  private readonly calls = new Counter({
    name: 'mcp_box_calls_total',
    help: 'Calls that have ended.',
    labelNames: ['tool', 'outcome'],
    registers: [this.registry],
  });

  private readonly durations = new Histogram({
    name: 'mcp_box_call_duration_seconds',
    help: 'How long calls took, with their wait for a worker.',
    labelNames: ['tool'],
    buckets: BUCKETS,
    registers: [this.registry],
  });

  private readonly unrecorded = new Counter({
    name: 'mcp_box_calls_unrecorded_total',
    help: 'Calls that are missing from the call log, because the store was unavailable for too long or refused them.',
    registers: [this.registry],
  });

  /** `name` is absent where the caller named something that it cannot see. */
  observe(name: string | undefined, outcome: string, durationMs: number): void {
    if (name !== undefined && this.tools.size < MAX_TOOL_LABELS) this.tools.add(name);
    let tool = name ?? '(unknown)';
    if (name !== undefined && !this.tools.has(name)) tool = '(other)';
    this.calls.inc({ tool, outcome });
    if (outcome !== 'refused') this.durations.observe({ tool }, durationMs / 1000);
  }

  noteUnrecorded(count: number): void {
    this.unrecorded.inc(count);
  }

  /** `read` is asked at each scrape. */
  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name: `mcp_box_${name}`,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  /** Returns the function that records one duration, in seconds. */
  histogram(name: string, help: string): (seconds: number) => void {
    const options = { name: `mcp_box_${name}`, help, buckets: BUCKETS };
    const histogram = new Histogram({ ...options, registers: [this.registry] });
    return (seconds) => histogram.observe(seconds);
  }

  text(): Promise<string> {
    // Monitoring the event loop keeps waking the process, so it starts at the first scrape.
    if (!this.watchesProcess) collectDefaultMetrics({ register: this.registry });
    this.watchesProcess = true;
    return this.registry.metrics();
  }
}
