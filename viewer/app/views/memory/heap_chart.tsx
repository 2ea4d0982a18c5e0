// The heap over time, stacked by the largest callers.

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { amount } from "../../../shared/format";
import { useQuery } from "../../data/query";
import { useOverview } from "../../data/session";
import type { HeapChart } from "../../memory_api";
import type { Span } from "../../state/fields";
import { select, selectionOf, selectRange, targetOf } from "../../state/selection";
import { act, adjust, useAppState } from "../../state/state";
import { Axis, within } from "../../timeline/axis";
import { Ticks } from "../../timeline/ruler";
import { Canvas } from "../../ui/canvas";
import { Name } from "../../ui/controls";
import { drag } from "../../ui/drag";
import { hideTooltip, showTooltip } from "../../ui/floating";
import { clamp, moment } from "../../ui/format";
import { dispatch } from "../../ui/keys";
import { Pane } from "../../ui/pane";
import { useViewport } from "../../ui/viewport";
import { WIDEST_GRAPH } from "../flame_graph";
import { showFrameMenu } from "../frame_menu";
import { isMoment } from "./measures";

const BUCKET_WIDTH = 2; // pixels
const HEADROOM = 1.15;
const KEY_STEP = 5; // buckets
// Neighbours in the stack lie far apart, and all are clear of the violet of the selection.
const HUES = [55, 235, 150, 20, 195, 105, 345];

function colorOf({ series }: HeapChart, at: number): string {
  return series[at]?.frame === null ? "#9aa1ad" : `oklch(${at % 2 ? 66 : 75}% 0.13 ${HUES[at] ?? 0})`;
}

function totalsOf({ series }: HeapChart): number[] {
  return series[0]?.held.map((_, bucket) => series.reduce((sum, { held }) => sum + (held[bucket] ?? 0), 0)) ?? [];
}

/** Up to three round amounts below `top`. */
function gridLines(top: number): number[] {
  const step = 2 ** Math.ceil(Math.log2(Math.max(top, 4) / 4));
  return [step, 2 * step, 3 * step].filter((bytes) => bytes * HEADROOM <= top);
}

/** What each held in one bucket. A key to the colors also lists those that held nothing just then. */
function Callers({ data, bucket, isKey }: { data: HeapChart; bucket: number; isKey?: boolean }): VNode {
  const rows = data.series.map(({ frame, held }, at) => ({
    at,
    frame: data.frames[frame ?? -1],
    bytes: held[bucket] ?? 0,
    isDrawn: held.some(Boolean),
  }));
  return (
    <ul class="heap-callers" aria-label="Largest callers">
      {rows
        .filter(({ bytes, isDrawn }) => (isKey ? isDrawn : bytes > 0))
        .map(({ at, frame, bytes }) => (
          <li
            key={at}
            onClick={() => frame && select(targetOf(frame))}
            onContextMenu={(event) => {
              event.preventDefault();
              if (frame) showFrameMenu(event, frame, targetOf(frame));
            }}
          >
            <i style={{ background: colorOf(data, at) }} />
            {frame ? <Name frame={frame} room={28} /> : <span class="faint">other callers</span>}
            <span class="heap-figure">{amount(data, bytes)}</span>
          </li>
        ))}
    </ul>
  );
}

export function HeapOverTime({ pool, duration }: { pool: string; duration: number }): VNode {
  const state = useAppState();
  const port = useViewport();
  const measure = `${pool}peak`;
  const about = useOverview().totals.find((each) => each.measure === measure)?.estimated ? "about " : "";
  const axis = new Axis(within(state.window, duration), duration, port, (window) => adjust({ window }));
  const width = Math.ceil(Math.min(port.width, WIDEST_GRAPH) / BUCKET_WIDTH);
  const [from, to] = axis.span;
  const query = useQuery(
    "memory",
    width > 0 ? { ...selectionOf({ ...state, measure, range: null, cpu: [] }), from, to, width } : null,
  );
  const { data, asked } = query;
  const totals = data ? totalsOf(data) : [];
  const top = Math.max(1, ...totals) * HEADROOM;
  const highest = totals.indexOf(Math.max(...totals));
  useEffect(() => hideTooltip, []);

  const spanOf = (bucket: number): Span => {
    const [start, step] = [asked?.from ?? 0, data?.step ?? 1];
    return [start + bucket * step, start + (bucket + 1) * step];
  };
  const bucketAt = (time: number): number =>
    clamp(Math.floor((time - (asked?.from ?? 0)) / (data?.step ?? 1)), 0, totals.length - 1);
  const choose = (bucket: number): void => {
    const range = spanOf(clamp(bucket, 0, totals.length - 1));
    if (totals.length > 0) act({ measure, range, moment: range, chartWindow: null, memory: "stacks" });
  };
  // The chart may have been zoomed or moved away from the moment.
  const chosenTime = isMoment(state) ? state.range?.[0] : undefined;
  const isCharted = chosenTime !== undefined && asked !== null && chosenTime >= asked.from && chosenTime < asked.to;
  const chosen = isCharted ? bucketAt(chosenTime) : null;

  const onPointerDown = (press: PointerEvent): void => {
    const start = axis.timeAt(press.clientX);
    const onMove = ({ clientX }: PointerEvent): void => {
      const end = axis.timeAt(clientX);
      if (end !== start) selectRange([Math.min(start, end), Math.max(start, end)], "heap");
    };
    drag(press, onMove, () => choose(bucketAt(start)));
  };
  const onPointerMove = (event: PointerEvent): void => {
    if (!data || data.empty || event.buttons) return hideTooltip();
    const bucket = bucketAt(axis.timeAt(event.clientX));
    showTooltip(
      event,
      <>
        <b>
          {about}
          {amount(data, totals[bucket] ?? 0)} at {moment(spanOf(bucket)[0], data.step, to)}
        </b>
        <Callers data={data} bucket={bucket} />
      </>,
    );
  };
  const step = (by: number) => () => choose(chosen === null ? highest : chosen + by);

  const draw = (context: CanvasRenderingContext2D): void => {
    if (!data) return;
    const tops = [...totals];
    const edge = (bucket: number): number => axis.xOf(spanOf(bucket)[0]);
    // Each series is drawn down to the floor, over the one above it, which leaves no seams.
    for (let at = data.series.length; at--; ) {
      context.beginPath();
      context.moveTo(edge(0), port.height);
      tops.forEach((bytes, bucket) => {
        const y = port.height * (1 - bytes / top);
        context.lineTo(edge(bucket), y);
        context.lineTo(edge(bucket + 1), y);
        tops[bucket] = bytes - (data.series[at]?.held[bucket] ?? 0);
      });
      context.lineTo(edge(tops.length), port.height);
      context.fillStyle = colorOf(data, at);
      if (data.series[at]?.held.some(Boolean)) context.fill();
    }
  };
  const [left, right] = (state.range ?? []).map((time) => clamp(axis.xOf(time), -4, port.width + 4));
  return (
    <Pane query={query} class="heap-chart">
      <div class="heap-plot">
        <div class="heap-ruler">
          <Ticks axis={axis} />
        </div>
        <div
          ref={port.ref}
          class="heap-area"
          tabIndex={0}
          role="application"
          aria-label="The heap over time. Click or use the arrow keys to choose a moment; drag to choose a stretch."
          onPointerDown={onPointerDown}
          onPointerMove={onPointerMove}
          onPointerLeave={hideTooltip}
          onWheel={(event) => axis.wheel(event, false)}
          onKeyDown={(event) => dispatch(event, { ...axis.keys, ArrowLeft: step(-KEY_STEP), ArrowRight: step(KEY_STEP) })}
        >
          <Canvas width={port.width} height={port.height} draw={draw} inputs={[data, from, to]} />
          {data &&
            gridLines(top).map((bytes) => (
              <span key={bytes} class="heap-line" style={{ bottom: `${(100 * bytes) / top}%` }}>
                {amount(data, bytes)}
              </span>
            ))}
          {left !== undefined && right !== undefined && <span class="heap-range" style={{ left, width: right - left }} />}
        </div>
      </div>
      <div class="heap-legend">
        {data && !data.empty && (
          <>
            <p>
              <span class="faint">{chosen === null ? "At the chart’s peak" : "At the chosen moment"}</span>
              <b class="heap-figure">{about + amount(data, totals[chosen ?? highest] ?? 0)}</b>
            </p>
            <Callers data={data} bucket={chosen ?? highest} isKey />
          </>
        )}
      </div>
    </Pane>
  );
}
