// What other files add to the timeline: kinds of track, layers on a thread's track, and drawings across tracks.

import type { ComponentChildren, ComponentType } from "preact";
import type { ExtraKind, Track } from "../api";
import type { Progress } from "../data/query";
import { useEventCounts, useEventMarks } from "../views/events/track";
import { WakeArrows } from "../waits/arrows";
import { useStateBands } from "../waits/band";
import { PathHighlight } from "../waits/path";
import { useCurves } from "../views/zones/curves";
import { useZoneBoxes } from "../views/zones/track";
import type { Axis } from "./axis";

export { TRACK_HEIGHT } from "./tiles";

export interface Plots extends Progress {
  /** Fills one row, which is `axis.width` by TRACK_HEIGHT pixels and positioned. */
  plot(this: void, track: Track): ComponentChildren;
}

/** A hook, so that all tracks in sight share one request. With no tracks it must ask nothing. */
export type UsePlots = (tracks: Track[], axis: Axis) => Plots;

/** One for each provider in src/api/extra_tracks.c. A track that is several rows high comes once for each `line`. */
export const EXTRA_TRACKS: Record<ExtraKind, UsePlots> = {
  events: useEventCounts,
  zones: useZoneBoxes,
  lock: useZoneBoxes,
  frames: useCurves,
  plot: useCurves,
};

/** Drawn in this order over the samples of each row that has a `tid`. A layer places itself absolutely. */
export const THREAD_LAYERS: UsePlots[] = [useStateBands, useEventMarks];

export interface OverlayProps {
  axis: Axis;
  /** The top of a thread's row in pixels, or null if it is not among the rows that are known. */
  topOf(this: void, tid: number, pid: number | null): number | null;
}

/** Drawn over a whole list of tracks, and scrolled with it. */
export const OVERLAYS: ComponentType<OverlayProps>[] = [PathHighlight, WakeArrows];
