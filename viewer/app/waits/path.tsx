// The critical path: how it is chosen, and its highlight on the timeline.

import type { VNode } from "preact";
import type { Selection, ThreadKey } from "../api";
import { useQuery } from "../data/query";
import type { State } from "../state/fields";
import { isOfWaits, NO_FILTER, selectionOf, tasksOf, withoutFilter } from "../state/selection";
import { act, state, useAppState } from "../state/state";
import type { OverlayProps } from "../timeline/extensions";
import { placeOf } from "../timeline/range";
import { threadKey } from "../timeline/threads";
import { TRACK_HEIGHT } from "../timeline/tiles";

const WIDEST = 8192; // pixels

/** Of this thread, in the selected time. */
export function showPath(tid: number, change: Partial<State> = {}): void {
  const { measure, group } = state.value;
  act({
    ...withoutFilter(state.value),
    tid: [tid],
    path: true,
    measure: measure === null || isOfWaits(measure) ? "wall" : measure,
    group: group === "cpu" ? "thread" : group,
    ...change,
  });
}

/** What decides the path, and no more, so that the tracks stay while transforms change. */
export function pathSelectionOf(from: State): Selection {
  const { benchmark } = from;
  return { ...selectionOf({ ...from, ...NO_FILTER, benchmark, path: true, ...WHOLE }), ...tasksOf(from) };
}

const WHOLE: Partial<State> = { measure: "wall", transform: [], wakers: false, idle: "usual" };

export function PathHighlight({ axis, topOf }: OverlayProps): VNode | null {
  const current = useAppState();
  const [from, to] = axis.span;
  const width = Math.min(Math.round(axis.width), WIDEST);
  const { data } = useQuery(
    "path",
    current.path && width > 0 ? { ...pathSelectionOf(current), from, to, width } : null,
  );
  if (!data) return null;
  const tops = new Map<ThreadKey, number | null>();
  const topOfThread = (tid = 0, pid = 0): number | null => {
    const key = threadKey(tid, pid);
    if (!tops.has(key)) tops.set(key, topOf(tid, pid));
    return tops.get(key) ?? null;
  };
  const { legs, links } = data;
  const boxes = legs.tid.map((tid, at) => {
    const [top, place] = [topOfThread(tid, legs.pid[at]), placeOf([legs.start[at] ?? 0, legs.end[at] ?? 0], axis)];
    return top === null ? "" : `M${place.left} ${top + 1}h${place.width}v${TRACK_HEIGHT - 2}h${-place.width}z`;
  });
  const lines = links.time.map((time, at) => {
    const one = topOfThread(links.from[at], links.from_pid[at]);
    const other = topOfThread(links.to[at], links.to_pid[at]);
    if (one === null || other === null || one === other) return "";
    return `M${axis.xOf(time)} ${Math.min(one, other) + TRACK_HEIGHT - 1}V${Math.max(one, other) + 1}`;
  });
  return (
    <svg class="overlay critical" data-legs={legs.tid.length} aria-hidden="true">
      <path d={boxes.join("")} />
      <path d={lines.join("")} />
    </svg>
  );
}
