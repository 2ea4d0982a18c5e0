// What can be done with a track.

import type { Track, TrackKey } from "../api";
import type { State } from "../state/fields";
import { tell } from "../state/notice";
import { toggled, withoutFilter } from "../state/selection";
import { act, adjust, state } from "../state/state";
import type { MenuItem } from "../ui/floating";
import { plural } from "../ui/format";
import { showPath } from "../waits/path";
import { pidOf } from "./threads";

const MOST_PINNED = 32;

interface TrackKind {
  /** The list of the state that filters by such tracks. */
  filter: "pid" | "tid" | "cpu" | null;
  title(track: Track): string;
}

const EXTRA_TITLES: Partial<Record<Track["kind"], (track: Track) => string>> = {
  zones: ({ name, tid }) => (tid === null ? name : `${name} of ${tid}`),
  lock: ({ name }) => `lock ${name}`,
  frames: ({ name }) => `${name} times`,
};
const EXTRA_KIND: TrackKind = { filter: null, title: (track) => EXTRA_TITLES[track.kind]?.(track) ?? track.name };
const TRACK_KINDS: Partial<Record<Track["kind"], TrackKind>> = {
  process: { filter: "pid", title: ({ name }) => name },
  thread: { filter: "tid", title: ({ name }) => name },
  cpu: { filter: "cpu", title: ({ id }) => `CPU ${id}` },
  idle: { filter: null, title: ({ threads }) => plural(threads, "nearly idle thread") },
};

function kindOf(track: Track): TrackKind {
  return TRACK_KINDS[track.kind] ?? EXTRA_KIND;
}

export function isExtra(track: Track): boolean {
  return kindOf(track) === EXTRA_KIND;
}

export function titleOf(track: Track): string {
  return kindOf(track).title(track);
}

/** Whether another process has a thread with its id. */
function sharesTid(track: Track): boolean {
  return track.kind === "thread" && track.key.includes(".");
}

export function isChosen(track: Track, from: State): boolean {
  const { filter } = kindOf(track);
  const isElsewhere = sharesTid(track) && from.pid.length > 0 && !from.pid.includes(track.pid ?? 0);
  return filter !== null && from[filter].includes(track.id) && !isElsewhere;
}

/** Whether the filter leaves out all of the track, as far as the track itself can tell. */
export function isFilteredOut(track: Track, { pid, tid, processName, threadName, cpu, path }: State): boolean {
  if (path) return false;
  if (track.kind === "cpu") return cpu.length > 0 && !cpu.includes(track.id);
  if (isExtra(track) && track.pid === null) return false;
  if (pid.length > 0 && processName.length === 0 && !pid.includes(track.pid ?? track.id)) return true;
  return tid.length > 0 && threadName.length === 0 && track.tid !== null && !tid.includes(track.tid);
}

export function fold(track: Track): void {
  if (track.folds) adjust({ toggle: toggled(state.value.toggle, track.key) });
}

/** Shows this track alone, or all again if it already is alone. `adds` keeps the others of its kind. */
export function filterBy(track: Track, adds: boolean): void {
  const { filter } = kindOf(track);
  if (!filter) return fold(track);
  const before = state.value[filter];
  const keeps = adds || (before.length === 1 && isChosen(track, state.value));
  const pid = sharesTid(track) && !(keeps && before.length > 0) ? [track.pid ?? 0] : [];
  act({
    ...withoutFilter(state.value),
    ...(adds && filter === "pid" && { processName: state.value.processName }),
    ...(adds && filter === "tid" && { threadName: state.value.threadName }),
    pid,
    [filter]: keeps ? toggled(before, track.id) : [track.id],
    chartWindow: null,
  });
}

/** Pins the track at a place among the pinned ones. */
export function pinAt(key: TrackKey, place: number): void {
  const pin = state.value.pin.filter((other) => other !== key);
  if (pin.length >= MOST_PINNED) return tell(`At most ${MOST_PINNED} tracks can be pinned`);
  pin.splice(Math.max(0, place), 0, key);
  act({ pin });
}

export function togglePin({ key }: Track): void {
  const { pin } = state.value;
  if (pin.includes(key)) act({ pin: toggled(pin, key) });
  else pinAt(key, pin.length);
}

/** Each has the key that does the same. */
export function trackItems(track: Track, hasWaits: boolean): MenuItem[] {
  const { pin, hide } = state.value;
  const place = pin.indexOf(track.key);
  const pid = track.kind === "process" || sharesTid(track) ? [pidOf(track) ?? 0] : [];
  if (track.kind === "idle") return [{ label: track.open ? "Fold" : "Unfold", run: () => fold(track) }];
  return [
    {
      label: isChosen(track, state.value) ? "Take out of the filter" : "Add to the filter",
      key: "x",
      disabled: isExtra(track),
      run: () => filterBy(track, true),
    },
    {
      label: "Show its critical path",
      key: "k",
      disabled: track.tid === null || !hasWaits,
      run: () => showPath(track.tid ?? 0, { pid }),
    },
    { label: place < 0 ? "Pin to the top" : "Unpin", key: "p", run: () => togglePin(track) },
    { label: "Move up", key: "Alt+ArrowUp", disabled: place <= 0, run: () => pinAt(track.key, place - 1) },
    {
      label: "Move down",
      key: "Alt+ArrowDown",
      disabled: place < 0 || place === pin.length - 1,
      run: () => pinAt(track.key, place + 1),
    },
    {
      label: "Hide",
      key: "h",
      run: () => act({ hide: [...hide, track.key], pin: pin.filter((key) => key !== track.key) }),
    },
  ];
}
