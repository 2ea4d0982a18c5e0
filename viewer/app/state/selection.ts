// The state as the parameters of requests, and the changes that several panes make to it.

import type { Frame, Graph, NodeKey, Searching, Selection } from "../api";
import type { Opening } from "../server_api";
import type { WaitFilters } from "../waits_api";
import { INITIAL, looksOf, type Span, type State } from "./fields";
import { act, adjust, state } from "./state";
import { Store } from "./store";

/** The last search that was not a regular expression. It is left out, so that the views stay. */
export const badSearch = new Store<{ text: string; message: string } | null>(null);

export function isOfWaits(measure: string | null): boolean {
  return measure === "wait" || measure === "wall" || measure === "lock";
}

export function waitFiltersOf({ measure, state, reason, lock, waker, idle, wakers }: State): WaitFilters {
  if (!isOfWaits(measure)) return {};
  return { state, reason, lock, waker, idle: idle === "usual" ? undefined : idle, wakers: wakers || undefined };
}

export function tasksOf({ pid, tid, processName, threadName }: State): Selection {
  return { pid, tid, process_name: processName, thread_name: threadName };
}

export function selectionOf(from: State): Selection {
  const { measure, range, cpu, zone, split, transform, eventSearch } = from;
  return {
    ...waitFiltersOf(from),
    path: from.path || undefined,
    measure: measure ?? undefined,
    start: range?.[0],
    end: range?.[1],
    ...tasksOf(from),
    cpu,
    zone: zone ?? undefined,
    phase: from.phase ?? undefined,
    benchmark: from.benchmark ?? undefined,
    split: split || undefined,
    transform,
    where: eventSearch.trim() || undefined,
  };
}

export function searchingOf({ search, regex }: State): Searching {
  return !search || (regex && search === badSearch.value?.text) ? {} : { search, regex };
}

export function graphOf(from: State): Graph {
  return { ...selectionOf(from), ...searchingOf(from), graph: from.inverted ? "inverted" : "calls", order: from.order };
}

export function isInverted(node: NodeKey): boolean {
  return node.startsWith("i");
}

/** What a command applies to. */
export type Target = Pick<State, "function" | "module" | "node">;

export const NO_TARGET: Target = { function: null, module: null, node: null };
export const NO_FILTER: Partial<State> = {
  pid: [],
  tid: [],
  processName: [],
  threadName: [],
  cpu: [],
  state: [],
  reason: [],
  lock: [],
  waker: [],
  path: false,
  benchmark: null,
};

/** A zone such as "actual#3" counts within the benchmark, and without that it would be another one. */
export function withoutFilter({ benchmark, zone }: State): Partial<State> {
  return benchmark !== null && /#\d+$/.test(zone ?? "") ? { ...NO_FILTER, zone: null } : NO_FILTER;
}

/** Forgets every node, for a change that gives them new keys. */
export const NO_NODES: Partial<State> = { node: null, zoom: null, diffZoom: null, open: [], openAll: [], close: [] };

export function targetOf(frame: Frame | null, node: NodeKey | null = null): Target {
  return { function: frame?.function ?? null, module: frame?.module_key ?? null, node: node || null };
}

export function select(target: Target): void {
  adjust({ ...target, sourceFile: null, routine: null });
}

export function selectRange(range: Span | null, gesture?: string): void {
  act({ range, chartWindow: null }, gesture);
}

export function openSource(target: Target): void {
  if (target.function) act({ ...target, view: "source", sourceFile: null, routine: null });
}

export function setInverted(inverted: boolean): void {
  act({ inverted, ...NO_NODES });
}

export function clearSelection(): void {
  act({ ...NO_FILTER, range: null, zone: null, chartWindow: null, transform: [], zoom: null, eventSearch: "" });
}

export function openFile(file: number): void {
  act({ ...INITIAL, ...looksOf(state.value), view: state.value.view, file });
}

/** Starts from the command line's options. */
export function applyOpening({ selection, invert }: Opening): void {
  const { measure, start, end, pid, tid, cpu, transform } = selection;
  const range: Span | null =
    start === undefined && end === undefined ? null : [start ?? 0, Math.min(end ?? Infinity, Number.MAX_SAFE_INTEGER)];
  const { state = [], reason = [], lock = [], waker = [], idle = "usual", wakers = false } = selection;
  adjust({
    ...{ state, reason, lock, waker, idle, wakers, path: selection.path ?? false },
    measure: measure ?? null,
    range,
    pid: pid ?? [],
    tid: tid ?? [],
    processName: selection.process_name ?? [],
    threadName: selection.thread_name ?? [],
    cpu: cpu ?? [],
    split: selection.split ?? false,
    zone: selection.zone ?? null,
    phase: selection.phase ?? null,
    benchmark: selection.benchmark ?? null,
    transform: transform ?? [],
    eventSearch: selection.where ?? "",
    inverted: invert,
  });
}

/** Adds the item, or takes it out if it is there. */
export function toggled<Item>(items: readonly Item[], item: Item): Item[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}
