// Joins a chart's boxes into calls. A thread that shares its CPU runs in slivers, which nobody could read.

import type { Chart } from "../api";
import type { Span } from "../state/fields";

const LONGEST_PAUSE = 40; // pixels

export interface Call {
  /** The place of its first box in the chart's columns. */
  index: number;
  depth: number;
  start: number;
  end: number;
  weight: number;
  /** Whether most of it stands for several calls, each under a pixel. */
  merged: boolean;
}

/** When the thread ran, in order. */
export function runsOf({ boxes }: Chart): Span[] {
  const spans = boxes.start.map((start, at): Span => [start, boxes.end[at] ?? start]).sort((a, b) => a[0] - b[0]);
  const runs: [number, number][] = [];
  for (const [start, end] of spans) {
    const last = runs[runs.length - 1];
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else runs.push([start, end]);
  }
  return runs;
}

/** A call goes on through a short pause if the thread stops in it and resumes in it. `pixel` is in nanoseconds. */
export function callsOf(chart: Chart, pixel: number): Call[] {
  const { boxes } = chart;
  const runs = runsOf(chart);
  const resumes = new Map(runs.map(([, end], at) => [end, runs[at + 1]?.[0]]));
  const pieces = boxes.depth
    .map((depth, index) => ({
      index,
      depth,
      start: boxes.start[index] ?? 0,
      end: boxes.end[index] ?? 0,
      weight: boxes.weight[index] ?? 0,
      merged: boxes.merged[index] === 1,
    }))
    .sort((a, b) => a.depth - b.depth || a.start - b.start);

  const calls: Call[] = [];
  let mergedWeight = 0;
  for (const piece of pieces) {
    const last = calls[calls.length - 1];
    const goesOn =
      last &&
      boxes.node[last.index] === boxes.node[piece.index] &&
      (piece.start - last.end <= pixel ||
        (resumes.get(last.end) === piece.start && piece.start - last.end <= LONGEST_PAUSE * pixel));
    mergedWeight = (goesOn ? mergedWeight : 0) + (piece.merged ? piece.weight : 0);
    if (!goesOn) {
      calls.push(piece);
      continue;
    }
    last.end = piece.end;
    last.weight += piece.weight;
    last.merged = mergedWeight > last.weight / 2;
  }
  return calls;
}
