// Events on the timeline: a track that counts them, and marks on the tracks of their threads.

import type { VNode } from "preact";
import { count } from "../../../shared/format";
import type { Track } from "../../api";
import { useQuery, type Progress, type Query } from "../../data/query";
import { useOverview } from "../../data/session";
import { encode, send } from "../../data/transport";
import type { EventTrack } from "../../events_api";
import { NO_TARGET } from "../../state/selection";
import { act, state as current, useAppState } from "../../state/state";
import type { Axis } from "../../timeline/axis";
import type { Plots } from "../../timeline/extensions";
import { threadKey, threadOf } from "../../timeline/threads";
import { TILE, tilesOf } from "../../timeline/tiles";
import { Canvas } from "../../ui/canvas";
import { Facts } from "../../ui/controls";
import { drag } from "../../ui/drag";
import { hideTooltip, showTooltip } from "../../ui/floating";
import { moment } from "../../ui/format";
import type { Palette } from "../../ui/palette";
import { EVERY_EVENT, eventSelectionOf, hasEvents, selectUpTo } from "./choices";

// In pixels.
const LEAST_BUCKET = 2;
const HEIGHT = 21;
const LEAST_BAR = 7; // so that a lone event shows beside a flood
const MARK_HEIGHT = 3;
const REACH = 4; // of a click
const MOST_THREADS = 256;

/** Where a track's buckets are on an axis, which may have moved since they were asked for. */
class Buckets {
  readonly length: number;
  private readonly start: number;

  constructor(
    { level, tile }: EventTrack,
    private readonly axis: Axis,
  ) {
    this.length = 2 ** level;
    this.start = tile * TILE * this.length;
  }

  timeOf(bucket: number): number {
    return this.start + bucket * this.length;
  }

  under(clientX: number): number {
    return Math.floor((this.axis.timeAt(clientX) - this.start) / this.length);
  }

  fill(context: CanvasRenderingContext2D, bucket: number, top: number, height: number): void {
    const [left = 0, right = 0] = [bucket, bucket + 1].map((at) => Math.round(this.axis.xOf(this.timeOf(at))));
    if (right >= 0 && left <= this.axis.width) context.fillRect(left, top, Math.max(1, right - left), height);
  }
}

function sumAt({ lanes = [] }: EventTrack, bucket: number): number {
  return lanes.reduce((sum, { counts }) => sum + (counts[bucket] ?? 0), 0);
}

function drawCounts(context: CanvasRenderingContext2D, palette: Palette, data: EventTrack, axis: Axis): void {
  const buckets = new Buckets(data, axis);
  const sums = Array.from({ length: data.tiles * TILE }, (_, bucket) => sumAt(data, bucket));
  const peak = Math.max(...sums);
  const heights = sums.map((sum) => LEAST_BAR + ((HEIGHT - LEAST_BAR) * sum) / peak);
  const tops = sums.map(() => HEIGHT);
  for (const { name, counts } of data.lanes ?? []) {
    context.fillStyle = name === null ? palette.colors.hatch : palette.ofProcess(name);
    counts.forEach((number, bucket) => {
      if (number === 0) return;
      const height = Math.max(1, ((heights[bucket] ?? 0) * number) / (sums[bucket] ?? 1));
      tops[bucket] = Math.max(0, (tops[bucket] ?? 0) - height);
      buckets.fill(context, bucket, tops[bucket], height);
    });
  }
  // Over the whole height, so that a loss never passes for a quiet time.
  context.fillStyle = palette.hatch(context, null, "lost");
  data.lost?.forEach((number, bucket) => number > 0 && buckets.fill(context, bucket, 0, HEIGHT));
}

/** The nearest bucket with events, if one is in reach. */
function bucketNear(data: EventTrack, axis: Axis, clientX: number): number | undefined {
  const buckets = new Buckets(data, axis);
  return [0, -REACH / 2, REACH / 2, -REACH, REACH]
    .map((shift) => buckets.under(clientX + shift))
    .find((bucket) => sumAt(data, bucket) > 0 || data.lost?.[bucket]);
}

function describe(pointer: PointerEvent, data: EventTrack, axis: Axis): void {
  const bucket = bucketNear(data, axis, pointer.clientX);
  if (bucket === undefined || pointer.buttons !== 0) return hideTooltip();
  const counted = [...(data.lanes ?? []), { name: "Lost", counts: data.lost ?? [] }];
  const rows = counted.flatMap(({ name, counts }): [string, string][] =>
    counts[bucket] ? [[name ?? "Others", count(counts[bucket])]] : [],
  );
  const when = moment(new Buckets(data, axis).timeOf(bucket), axis.length / axis.width, axis.span[1]);
  showTooltip(
    pointer,
    <>
      <b class="title">Events</b>
      <Facts rows={[["Time", when], ...rows]} />
    </>,
  );
}

/** Chooses the first event of the bucket or, with Shift, selects the time up to it. */
async function choose(press: PointerEvent, data: EventTrack, axis: Axis): Promise<void> {
  const bucket = bucketNear(data, axis, press.clientX);
  if (bucket === undefined) return;
  const state = current.value;
  const start = new Buckets(data, axis).timeOf(bucket);
  const request = { file: state.file, ...eventSelectionOf(state), start, end: start + 2 ** data.level, limit: 1 };
  const row = (await send("events", encode(request)).catch(() => null))?.rows?.[0];
  if (row && press.shiftKey) await selectUpTo(row);
  else if (row) act({ event: row.id, view: "events", eventGroup: null, ...NO_TARGET });
}

function useEventTrack(axis: Axis, isWanted: boolean, thread?: string[]): Query<"event_track"> {
  const selection = { ...eventSelectionOf(useAppState()), start: undefined, end: undefined };
  const asks = hasEvents(useOverview()) && isWanted && axis.width > 0;
  return useQuery("event_track", asks ? { ...selection, ...tilesOf(axis, LEAST_BUCKET), thread } : null);
}

/** The view says what is wrong with a search. */
function progressOf({ stale, failure, retry }: Progress): Progress {
  return failure?.parameter === "where" ? { stale: false, failure: null, retry } : { stale, failure, retry };
}

function Counts({ data, axis }: { data: EventTrack; axis: Axis }): VNode {
  const { event } = useAppState();
  const chosen = useQuery("event", event === null ? null : { measure: EVERY_EVENT, event }).data?.event;
  return (
    <div
      class="plot event-plot"
      data-lost={data.lost?.some(Boolean) ? true : undefined}
      onPointerMove={(pointer) => describe(pointer, data, axis)}
      onPointerLeave={hideTooltip}
      onPointerDown={(press) =>
        drag(
          press,
          () => undefined,
          () => void choose(press, data, axis),
        )
      }
    >
      <Canvas
        width={axis.width}
        height={HEIGHT}
        inputs={[data, chosen?.time, ...axis.span]}
        draw={(context, palette) => {
          drawCounts(context, palette, data, axis);
          context.fillStyle = palette.colors.accent;
          if (chosen) context.fillRect(Math.round(axis.xOf(chosen.time)) - 1, 0, 2, HEIGHT);
        }}
      />
    </div>
  );
}

export function useEventCounts(tracks: Track[], axis: Axis): Plots {
  const query = useEventTrack(axis, tracks.length > 0);
  return { ...progressOf(query), plot: () => query.data && <Counts data={query.data} axis={axis} /> };
}

export function useEventMarks(tracks: Track[], axis: Axis): Plots {
  const tids = tracks.flatMap((track) => threadOf(track) ?? []).slice(0, MOST_THREADS);
  const query = useEventTrack(axis, tids.length > 0, tids);
  const { data } = query;
  const plot = (track: Track): VNode | null => {
    const own = data?.threads?.find(({ tid, pid }) => threadKey(tid, pid) === threadOf(track));
    if (!data || !own?.buckets.length) return null;
    const draw = (context: CanvasRenderingContext2D, palette: Palette): void => {
      const buckets = new Buckets(data, axis);
      context.fillStyle = palette.colors.ink;
      for (const bucket of own.buckets) buckets.fill(context, bucket, 0, MARK_HEIGHT);
    };
    return (
      <div class="event-marks">
        <Canvas width={axis.width} height={MARK_HEIGHT} inputs={[own, ...axis.span]} draw={draw} />
      </div>
    );
  };
  return { ...progressOf(query), plot };
}
