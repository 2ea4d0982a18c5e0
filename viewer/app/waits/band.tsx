// A thread's states, as a band along the bottom of its track.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ThreadKey, Track } from "../api";
import { useQuery } from "../data/query";
import { useOverview } from "../data/session";
import type { Axis } from "../timeline/axis";
import type { Plots } from "../timeline/extensions";
import { threadKey, threadOf } from "../timeline/threads";
import { TILE, tilesOf, TRACK_HEIGHT } from "../timeline/tiles";
import { Canvas } from "../ui/canvas";
import { Facts } from "../ui/controls";
import { hideTooltip, showTooltip, type Point } from "../ui/floating";
import type { ColorName, Palette } from "../ui/palette";
import type { ThreadStates, WaitAnswer } from "../waits_api";
import { hoveredWait, selectWait } from "./choice";
import { factsOf, placeOfWait, titleOfWait } from "./words";

const BAND_HEIGHT = 6;
const SHADES: ColorName[] = ["running", "runnable", "io", "blocked", "lost"];
const RUN = 1 + SHADES.length;
const [MOST_KEPT, MOST_CELLS] = [256, 2048]; // threads, and threads times tiles
const CLICK_TRAVEL = 3; // pixels
const PADDING = 4;

interface Band extends ThreadStates {
  /** In nanoseconds. */
  start: number;
  bucket: number;
}

/** A bucket with several states stacks them, and each that occurred shows, however briefly. */
function drawRuns(context: CanvasRenderingContext2D, palette: Palette, band: Band, axis: Axis): void {
  const { runs, start, bucket } = band;
  const ratio = devicePixelRatio;
  const edge = (at: number): number =>
    Math.round(Math.max(-1, Math.min(axis.width + 1, axis.xOf(start + at * bucket))) * ratio) / ratio;
  const paths = SHADES.map(() => new Path2D());
  for (let run = 0, at = 0; run < runs.length; run += RUN) {
    const [count = 0, ...shares] = runs.slice(run, run + RUN);
    const [left, right] = [edge(at), edge((at += count))];
    const sizes = shares.map((share) => (share > 0 ? Math.max(share, 20) : 0));
    const scale = BAND_HEIGHT / sizes.reduce((sum, size) => sum + size);
    let top = TRACK_HEIGHT - 1;
    if (right > left)
      sizes.forEach(
        (size, shade) => size > 0 && paths[shade]?.rect(left, (top -= size * scale), right - left, size * scale),
      );
  }
  SHADES.forEach((color, shade) => {
    context.fillStyle = color === "lost" ? palette.hatch(context, null, color) : palette.colors[color];
    if (paths[shade]) context.fill(paths[shade]);
  });
}

function drawLabels(context: CanvasRenderingContext2D, palette: Palette, { labels }: Band, axis: Axis): void {
  context.font = `10px ${palette.font}`;
  context.fillStyle = palette.colors.ink;
  const column = context.measureText("m").width;
  for (const { start, end, reason, place } of labels) {
    const left = Math.max(0, axis.xOf(start)) + PADDING;
    const letters = (Math.min(axis.width, axis.xOf(end)) - left) / column;
    const text = [place && `${place} · ${reason}`, place, reason].find((words) => words && words.length <= letters);
    if (text) context.fillText(text, left, TRACK_HEIGHT - BAND_HEIGHT - 5);
  }
}

function describe(at: Point, { wait, frames }: WaitAnswer): void {
  hoveredWait.value = wait?.state === "running" ? null : wait;
  if (!wait) return hideTooltip();
  const [own, wakers] = [placeOfWait(wait, frames), wait.waker && placeOfWait(wait.waker, frames)];
  const rows = factsOf(wait);
  if (own) rows.splice(1, 0, ["In", own]);
  if (wakers) rows.push(["Waker in", wakers]);
  showTooltip(
    at,
    <>
      <b class="title">{titleOfWait(wait)}</b>
      <Facts rows={rows} />
    </>,
  );
}

function waitsAt({ runs, start, bucket }: Band, time: number): boolean {
  for (let run = 0, end = start; run < runs.length; run += RUN)
    if ((end += (runs[run] ?? 0) * bucket) > time)
      return runs[run + 1] === 0 && runs.slice(run + 2, run + RUN).some(Boolean);
  return false;
}

/** It takes the pointer on the band and wherever the thread only waited; elsewhere the samples have it. */
function StateBand({ thread, band, axis }: { thread: ThreadKey; band: Band | undefined; axis: Axis }): VNode {
  const [pointer, setPointer] = useState<(Point & { time: number }) | null>(null);
  const slack = Math.floor(axis.length / axis.width);
  const { data, stale } = useQuery("wait", pointer && { thread, time: pointer.time, slack });
  const [clicks, setClicks] = useState(false);
  useLayoutEffect(() => {
    if (!pointer || !data) return;
    describe(pointer, data);
    if (!clicks || stale) return;
    setClicks(false);
    const { wait } = data;
    if (wait && wait.state !== "running") selectWait(wait.tid, wait.start, wait.end, wait.pid);
  }, [data, pointer, clicks]);

  const ref = useRef<HTMLDivElement>(null);
  const pressed = useRef(0);
  useLayoutEffect(() => {
    const cell = ref.current?.parentElement;
    if (!cell) return;
    const leave = (): void => {
      setPointer(null);
      setClicks(false);
      const hovered = hoveredWait.value;
      if (hovered && threadKey(hovered.tid, hovered.pid) === thread) hoveredWait.value = null;
    };
    const move = (event: MouseEvent): boolean => {
      const { clientX, clientY } = event;
      const time = axis.timeAt(clientX);
      const isOnBand = clientY >= cell.getBoundingClientRect().bottom - BAND_HEIGHT - 2;
      const takes = band !== undefined && event.buttons === 0 && (isOnBand || waitsAt(band, time));
      if (takes) {
        event.stopPropagation();
        axis.pointerTracking.onPointerMove(event as PointerEvent);
        setPointer({ clientX, clientY, time });
      } else leave();
      return takes;
    };
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    cell.addEventListener("pointermove", move, options);
    cell.addEventListener("pointerdown", ({ clientX }) => (pressed.current = clientX), options);
    cell.addEventListener("pointerleave", (event) => event.target === cell && (leave(), hideTooltip()), options);
    cell.addEventListener(
      "click",
      (event) => Math.abs(event.clientX - pressed.current) <= CLICK_TRAVEL && setClicks(move(event)),
      options,
    );
    return () => listening.abort();
  }, [thread, band, axis.width, ...axis.span]);

  return (
    <div ref={ref} class="states" data-runs={band && band.runs.length / RUN}>
      <Canvas
        width={axis.width}
        height={TRACK_HEIGHT}
        inputs={[band, ...axis.span]}
        draw={(context, palette) => {
          if (!band) return;
          drawRuns(context, palette, band, axis);
          drawLabels(context, palette, band, axis);
        }}
      />
    </div>
  );
}

export function useStateBands(tracks: Track[], axis: Axis): Plots {
  const { has_waits } = useOverview();
  const tiling = tilesOf(axis, 1);
  const most = Math.min(MOST_KEPT, MOST_CELLS / tiling.tiles);
  const thread = tracks.flatMap((track) => threadOf(track) ?? []).slice(0, most);
  const query = useQuery("states", has_waits && thread.length > 0 && axis.width > 0 ? { ...tiling, thread } : null);
  const kept = useRef({ bands: new Map<ThreadKey, Band>(), from: query.data }).current;
  const { data } = query;
  if (data && data !== kept.from) {
    kept.from = data;
    const bucket = 2 ** data.level;
    for (const states of data.threads) {
      const key = threadKey(states.tid, states.pid);
      kept.bands.delete(key);
      kept.bands.set(key, { ...states, start: data.tile * TILE * bucket, bucket });
    }
    for (const key of kept.bands.keys()) if (kept.bands.size > MOST_KEPT) kept.bands.delete(key);
  }
  return {
    ...query,
    plot: (track) => {
      const key = threadOf(track);
      return has_waits && key !== null && <StateBand thread={key} band={kept.bands.get(key)} axis={axis} />;
    },
  };
}
