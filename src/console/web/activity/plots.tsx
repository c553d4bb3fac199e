import { keepPreviousData } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import type { CallStats } from '../../../observability/activity/activity.dto';
import { clockTime, duration, number } from '../lib/format';
import { useGet } from '../lib/queries';
import { Await } from '../ui/feedback';

type Interval = CallStats['intervals'][number];
type Reading = readonly [headline: string, caption: string];

const REFRESH_MS = 5000;
const HEIGHT = 100;
/** So that one call beside thousands still shows. */
const LEAST_BAR = 3;

interface PlotKind {
  title: string;
  /** The height of a bar, and of a darker one within it. */
  bars: (interval: Interval) => readonly [number, number?];
  /** Of all the intervals, or of the one pointed at. */
  reading: (intervals: readonly Interval[], stats: CallStats) => Reading;
}

function Plot({ title, bars, reading, stats }: PlotKind & { stats: CallStats }): VNode {
  const { intervals } = stats;
  const [pointed, setPointed] = useState(-1);
  const top = Math.max(...intervals.map((interval) => bars(interval)[0]));
  const one = intervals[pointed];
  const [headline, caption] = reading(one ? [one] : intervals, stats);
  const bar = (value: number, index: number, kind: string): VNode | false => {
    const height = Math.max(LEAST_BAR, (value / top) * HEIGHT);
    const box = { x: index + 0.12, y: HEIGHT - height, width: 0.76, height };
    return value > 0 && <rect class={kind} {...box} />;
  };
  return (
    <figure class={`panel plot ${title.toLowerCase()}`} aria-label={title}>
      <figcaption>
        <span class="muted">{title}</span>
        <span>
          <strong>{headline}</strong> <span class="hint">{caption}</span>
        </span>
      </figcaption>
      <svg
        viewBox={`0 0 ${intervals.length} ${HEIGHT}`}
        preserveAspectRatio="none"
        aria-hidden="true"
        onPointerLeave={() => setPointed(-1)}
      >
        {intervals.map((interval, index) => {
          const [outer, inner] = bars(interval);
          return (
            <g onPointerEnter={() => setPointed(index)}>
              <rect class="column" x={index} width={1} height={HEIGHT} />
              {bar(outer, index, inner === undefined ? 'bar' : 'bar pale')}
              {bar(inner ?? 0, index, 'bar')}
            </g>
          );
        })}
      </svg>
      <div class="hint axis">
        <span>{clockTime((one ?? intervals[0])?.time ?? '').slice(0, -3)}</span>
        <span>{one ? '' : 'now'}</span>
      </div>
    </figure>
  );
}

function sum(intervals: readonly Interval[], field: 'calls' | 'errors'): number {
  return intervals.reduce((total, interval) => total + interval[field], 0);
}

function callReading(intervals: readonly Interval[], stats: CallStats): Reading {
  const calls = sum(intervals, 'calls');
  const rate = Number(((calls * 60) / (intervals.length * stats.interval_seconds)).toPrecision(2));
  return [number(calls), stats.complete ? `${number(rate)} a minute` : 'the newest only'];
}

function errorReading(intervals: readonly Interval[]): Reading {
  const [errors, calls] = [sum(intervals, 'errors'), sum(intervals, 'calls')];
  return [number(errors), calls ? `${((errors / calls) * 100).toFixed(1)}% of calls` : ''];
}

/** Percentiles do not add up over intervals, so this gives the latest that has any. */
function latencyReading(intervals: readonly Interval[]): Reading {
  const last = intervals.findLast(({ p50_ms }) => p50_ms !== null);
  if (!last) return ['–', ''];
  const median = intervals.length > 1 ? 'latest median' : 'median';
  return [duration(last.p50_ms ?? 0), `${median}, p95 ${duration(last.p95_ms ?? 0)}`];
}

const PLOTS: PlotKind[] = [
  { title: 'Calls', bars: ({ calls }) => [calls], reading: callReading },
  { title: 'Errors', bars: ({ errors }) => [errors], reading: errorReading },
  { title: 'Latency', bars: (at) => [at.p95_ms ?? 0, at.p50_ms ?? 0], reading: latencyReading },
];

export function Plots({ query }: { query: Query }): VNode {
  const loaded = useGet<CallStats>('calls/stats', query, {
    refetchInterval: REFRESH_MS,
    placeholderData: keepPreviousData,
  });
  return (
    <Await query={loaded}>
      {(stats) => (
        <div class="plots">
          {PLOTS.map((kind) => (
            <Plot {...kind} stats={stats} />
          ))}
        </div>
      )}
    </Await>
  );
}
