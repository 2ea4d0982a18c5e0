// Every request that the page can make of a profile, and its answer.
//
// The page never holds a profile: an answer's size follows the screen or the page of rows that was asked for.
// Functions, modules and nodes are named by hashes of their names, never by row numbers, so a URL outlasts a
// reload and a profile that grows. A transform runs as the options that a user would type, so the command in
// `summary` gives the figures on the screen. An unknown key gives an empty answer that says why.
//
// To add a request, write its handler, and add it to the table in src/api/api.c and to `Requests`. A new kind
// of track is listed by a provider (src/api/extra_tracks.h) and drawn by a hook in timeline/extensions.ts.
//
// A request is a name from `Requests` and its parameters as a query string: a list repeats its key, a boolean
// is 1 or 0, and what is undefined is left out. An answer is JSON. Weights are in the measure's unit, and
// times are nanoseconds from the profile's start. Every text comes from the profile, and is never HTML.

import type { CodeRequests } from "./code_api";
import type { ComparisonRequests } from "./comparison_api";
import type { EventRequests, EventsRequest } from "./events_api";
import type { IterationRequests } from "./iterations_api";
import type { MemoryRequests } from "./memory_api";
import type { WaitFilters, WaitRequests, WaitsRequest, WaitTally } from "./waits_api";
import type { ZoneRequests } from "./zones_api";

export interface Requests
  extends
    CodeRequests,
    ComparisonRequests,
    EventRequests,
    IterationRequests,
    MemoryRequests,
    WaitRequests,
    ZoneRequests {
  overview: [Record<string, never>, Overview];
  tracks: [TracksRequest, Tracks];
  summary: [SummaryRequest, Summary];
  timeline: [TimelineRequest, Timeline];
  chart: [ChartRequest, Chart];
  flame: [FlameRequest, Flame];
  tree: [TreeRequest, Tree];
  functions: [FunctionsRequest, Functions];
  function: [FunctionRequest, FunctionDetails];
  search: [SearchRequest, Search];
}

/** The body of any status but 200: 400 for a bad parameter, 404 for an unknown request, 499 if cancelled. */
export interface Failure {
  error: string;
  hint: string | null;
  /** The parameter at fault, so that the page can drop it from its URL. */
  parameter: string | null;
}

// Keys are opaque, short and safe in a URL. They come from names, so they outlast a reload and a new range.

/** A function of one module. */
export type FunctionKey = string;
export type ModuleKey = string;
/** A path of calls. Those of a graph of callers (inverted, or `callers`) start with "i". */
export type NodeKey = string;
/** "TID", or "TID.PID" for that process's thread alone. */
export type ThreadKey = string;

/** "all", "p" and a pid, "t" and a tid, or "c" and a CPU's number. A tid that processes share ends in ".PID". */
export type TrackKey = string;

export type Transform =
  | `focus:${FunctionKey}` // f: keeps the stacks that have it
  | `drop:${FunctionKey}` // d: drops them
  | `hide:${FunctionKey}` // m: its self weight goes to the caller
  | `collapse:${FunctionKey}` // c: all that it calls becomes its self weight
  | `collapse-module:${ModuleKey}` // C
  | `focus-node:${NodeKey}` // F: a node of a whole graph, inverted or not, or of the chart
  | `hide-node:${NodeKey}` // M: the same, but not inverted
  | `${"focus" | "drop" | "hide" | "collapse" | "collapse-module"}-re:${string}` // as on the command line; a newline stands for --in
  | "collapse-recursion" // r
  | "no-inline";

/** What every view is of. Nothing selects the whole profile. */
export interface Selection extends WaitFilters {
  measure?: string;
  /** Whole numbers; the end is not included. */
  start?: number;
  end?: number;
  /** A sample must match one entry of each list that has any. */
  pid?: number[];
  tid?: number[];
  cpu?: number[];
  /** Further entries of `pid` and `tid`, as for --process and --thread: a name stands for any number. */
  process_name?: string[];
  thread_name?: string[];
  /** Keeps only the critical path of the first chosen thread, through whichever threads it passes. */
  path?: boolean;
  /** As for --zone. */
  zone?: string;
  /** As for --phase and --benchmark. A benchmark's profile shows `actual` unless told otherwise. */
  phase?: string;
  benchmark?: string;
  /** Whether processes of one name stay apart, as "name (pid)". It changes the keys of nodes. */
  split?: boolean;
  /** In order; at most 64. */
  transform?: Transform[];
  /** A search in events, as for --where. Other measures ignore it. */
  where?: string;
}

/** Part of a function's name in any case or, with `regex`, a regular expression, in any case too. */
export interface Searching {
  search?: string;
  regex?: boolean;
}

export interface Page {
  offset?: number;
  /** 100 unless given, and at most 1,000. */
  limit?: number;
}

export type Unit = "nanoseconds" | "bytes" | "count";
export type Kind = "program" | "library" | "kernel" | "jit" | "marker" | "unknown" | "process" | "runnable" | "blocked";
export type Grade = "exact" | "joined" | "cut" | "broken" | "ungraded" | "not_sampled";

export interface Empty {
  kind:
    | "no-samples" // the profile has none, or none in this measure
    | "not-recorded" // it lacks the times, threads or lines that the request needs
    | "range" // nothing in this stretch of time
    | "filtered" // the chosen processes, threads or CPUs have nothing
    | "transformed" // a transform leaves nothing
    | "no-match"; // the search, function or node is not in the selection
  /** A sentence or two, with the way out. */
  message: string;
  /** For "transformed": the place in `transform` of the one at fault. */
  transform: number | null;
}

/** What every answer about a selection has. If `empty` is set, the view has nothing to draw. */
export interface Answer {
  measure: string;
  unit: Unit;
  /** The selection's weight, which shares are of. For `tracks` and `timeline` the profile's, for `chart` what is in view. */
  total: number;
  empty: Empty | null;
}

export interface Frame {
  /** Cut at 500 bytes, with "…"; the `function` request gives all of it. */
  name: string;
  /** Null for a process, and for "[no caller]". */
  function: FunctionKey | null;
  module: string | null;
  module_key: ModuleKey | null;
  kind: Kind;
  inlined: boolean;
  /** Whether it matches the request's search. */
  match: boolean;
}

/** As in `wick report --json`. */
export interface Trust {
  /** Whether all the measure's weights are estimates. */
  estimated: boolean;
  samples: number;
  lost: number;
  stacks: Record<Grade, number>;
  whole_share: number | null;
  causes: { grade: Grade; samples: number; cause: string }[];
  estimates: { name: string; weight: number }[];
  notes: string[];
}

export interface Overview extends Answer, Trust {
  format: string;
  facts: Record<string, string>;
  /** The timeline runs from 0 to here. Null without times. */
  duration_ns: number | null;
  /** Every measure that `measure` may name. `period` is one sample's weight, or 0 if that varies. */
  totals: { measure: string; title: string; unit: Unit; total: number; period: number; estimated: boolean }[];
  /** How many have samples: 0 where the profile does not record them. */
  process_count: number;
  thread_count: number;
  cpu_count: number;
  has_lines: boolean;
  zone_count: number;
  /** The waits and holds of locks that the program reported. */
  lock_zone_count: number;
  has_phases: boolean;
  has_waits: boolean;
  has_wakers: boolean;
  /** The program kept less than half a CPU busy. */
  mostly_waited: boolean;
  /** It has waits, and too few samples to tell anything. */
  opens_on_wall: boolean;
  /** At most 20 threads, each followed in its cycle by the holder of its lock. */
  deadlocked: { cycle: number; tid: number; name: string; lock: string | null }[];
  /** The modules with most weight in code that has no name; at most 20. */
  unnamed: { module: string; path: string | null; self: number; unnamed: number }[];
}

/**
 * The timeline's rows, as a virtual list: processes heaviest first, each followed by its threads if it is open and has several;
 * or CPUs by number. Weights are of the whole run, so that rows stay in place while the selection changes.
 */
export interface TracksRequest extends Page, Selection {
  // Of the selection only the measure counts, unless it has `path`: the rows are then the threads on that.
  /** "process" unless given. "thread" lists threads alone, heaviest first. */
  by?: "process" | "thread" | "cpu";
  /** Processes are open unless `folded`; those in `toggle` are the other way. */
  folded?: boolean;
  toggle?: TrackKey[];
  /** Leaves these rows out; a process takes its threads along. */
  hide?: TrackKey[];
  /** Keeps the rows with this in their name or id, in any case, and the processes of such threads. */
  filter?: string;
  /** Opens the way to this thread, and gives its row in `revealed`. */
  reveal?: ThreadKey;
  /** Gives these rows alone, in this order: for pinned tracks. */
  track?: TrackKey[];
}

/** The `kind` of each provider in src/api/extra_tracks.c. */
export type ExtraKind = "events" | "zones" | "lock" | "frames" | "plot";

export interface Track {
  key: TrackKey;
  /** "idle" stands for two or more threads with under 1% of their process's heaviest; its key is "i" and the pid. */
  kind: "process" | "thread" | "cpu" | "idle" | ExtraKind;
  /** The pid, tid or CPU number, or the id that a provider gave. */
  id: number;
  /** Of a process that ran several programs, the heaviest. */
  name: string;
  /** Of a thread's process, or null. */
  pid: number | null;
  process: string | null;
  /** Of a thread, of a process's only thread, or of the thread that an extra track follows. */
  tid: number | null;
  weight: number;
  /** For a process. */
  threads: number;
  /** An extra track may be several rows high. It then has a row for each line, from 0. */
  line: number;
  lines: number;
  folds: boolean;
  open: boolean;
}

export interface Tracks extends Answer {
  count: number;
  offset: number;
  revealed: number | null;
  rows: Track[];
}

/** What the breadcrumbs, the warnings and "copy as command" show. */
export interface SummaryRequest extends Selection, Pick<EventsRequest, "event_sort" | "event_group" | "reverse"> {
  /** The report that `command` asks for: "functions" unless given. "callers" needs `function`. */
  view?:
    | "functions"
    | "tree"
    | "inverted"
    | "events"
    | "event-groups"
    | "zones"
    | "callers"
    | "code"
    | WaitsRequest["by"];
  function?: FunctionKey;
}

export interface Summary extends Answer, Trust, WaitTally {
  /** The one that applies, whether or not it was asked for. */
  phase: string | null;
  profile_total: number;
  /** A `wick report` command for a POSIX shell that gives the same figures. Null if a key is unknown. */
  command: string | null;
  /** One for each `transform`, even if `empty`. `name` is its function, module or node's last frame. */
  transforms: { name: string | null }[];
}

/**
 * Weight over time. A bucket lasts 2 ** level nanoseconds, and a tile is 256 buckets: tile n starts at
 * n * 256 * 2 ** level. `start` and `end` are ignored, so a tile outlasts a drag. `pid`, `tid` and `cpu`
 * narrow the track "all" alone. A sample of time is spread over the period that ends at it, so
 * weight / 2 ** level is the number of CPUs in use.
 */
export interface TimelineRequest extends Selection, Searching {
  /** 0 to 52. */
  level: number;
  tile: number;
  /** How many tiles from `tile` on: 1 unless given, and at most 32. */
  tiles?: number;
  /** At most 256, and tracks times tiles at most 2,048. */
  track: TrackKey[];
  /** What `match` is of: `node` if given, else `function`, else the search. */
  function?: FunctionKey;
  node?: NodeKey;
}

/** Each series has a weight for each bucket, and is left out if all are 0. Those before `match` add up. */
export interface TrackSeries {
  key: TrackKey;
  /** By the innermost frame, before transforms. Unknown code counts as `program`. */
  program?: number[];
  library?: number[];
  kernel?: number[];
  jit?: number[];
  not_sampled?: number[];
  lost?: number[];
  runnable?: number[];
  blocked?: number[];
  unknown_state?: number[];
  /** The part of their sum that matches. */
  match?: number[];
  /** For a CPU: the four heaviest processes of each bucket. What was lost belongs to none. */
  processes?: Occupant[];
}

/** A process that ran several programs is one occupant for each. */
export interface Occupant {
  name: string;
  pid: number;
  /** Columns of equal length, in time order. A bucket is a place in the track's series. */
  buckets: number[];
  weights: number[];
}

export interface Timeline extends Answer {
  level: number;
  tile: number;
  tiles: number;
  tracks: TrackSeries[];
}

/** The rows from `depth` on: 64 unless `depths` is given, and at most 512. */
export interface DepthWindow {
  depth?: number;
  depths?: number;
}

/** One thread's calls in time order, from `from` to `to`. The selection's own range and threads are ignored. */
export interface ChartRequest extends Selection, Searching, DepthWindow {
  /** A tid; unless given, the selection's heaviest thread. */
  thread?: number;
  from: number;
  to: number;
  /** In pixels; at most 8,192. */
  width: number;
}

export interface Chart extends Answer {
  thread: { tid: number; name: string } | null;
  /** The rows that the deepest stack in view needs. Row 0 is the outermost frame; the process has none. */
  depth_count: number;
  frames: Frame[];
  /** Columns of equal length, in no order. Where there is no box, the thread did not run. */
  boxes: {
    depth: number[];
    start: number[];
    end: number[];
    /** A place in `frames`. */
    frame: number[];
    node: NodeKey[];
    /** Of all the samples in its stretch of time. */
    weight: number[];
    /** 1 if it stands for several calls or pauses, each under a pixel; it then shows the commonest. */
    merged: number[];
  };
}

/** Which graph of calls a request is about. */
export interface Graph extends Selection, Searching {
  /** "calls" unless given. "callers" and "callees" need `function`, and start at its outermost calls. */
  graph?: "calls" | "inverted" | "callers" | "callees";
  function?: FunctionKey;
  /** Of siblings; "weight" unless given. */
  order?: "weight" | "name";
}

export interface FlameRequest extends Graph, DepthWindow {
  /** In pixels; at most 8,192. */
  width: number;
  /** The node that fills the width. Its ancestors are among the boxes, and as wide. */
  zoom?: NodeKey;
}

export interface Flame extends Answer {
  /** The node that fills the width: the root, with `found` false, if `zoom` is not in the selection. */
  zoom: { found: boolean; depth: number; total: number };
  /** Whether there are rows past the window, and how many in all; a graph of callers counts only one window further. */
  deeper: boolean;
  depth_count: number;
  frames: Frame[];
  /** Columns of equal length, depth first. Depth 0 is the root, "all", whose `node` is "". */
  boxes: {
    depth: number[];
    /** The weight to its left, from the zoomed node's left edge. */
    x: number[];
    total: number[];
    /** In a graph of callers, the weight of the stacks that end there. */
    self: number[];
    /** A place in `frames`, or -1 for the root and for a folded box. */
    frame: number[];
    /** "" for a folded box. */
    node: NodeKey[];
    /** How many siblings, each under a pixel, it stands for; 0 for a real node. */
    folded: number[];
    /** For a folded box: the weight of the stacks in it that match the search there or further on. */
    match: number[];
    /** For wall time, unless the graph goes upwards: the part of `total` that was spent waiting further in. */
    waiting?: number[];
  };
}

/** A graph as a virtual table. Each list has at most 1,000 nodes. `close` overrules the rest. */
export interface TreeRequest extends Graph, Page {
  /** Opens the heaviest path; true unless given. */
  heaviest?: boolean;
  open?: NodeKey[];
  /** Opens these and all below them. */
  open_all?: NodeKey[];
  close?: NodeKey[];
  /** Opens the way to this node, and gives its row in `revealed`. */
  reveal?: NodeKey;
}

export interface TreeRow {
  node: NodeKey;
  /** From 0; the root has no row. */
  depth: number;
  /** The parent's row, or -1. */
  parent: number;
  frame: number;
  total: number;
  self: number;
  has_children: boolean;
  open: boolean;
}

export interface Tree extends Answer {
  count: number;
  offset: number;
  revealed: number | null;
  /** The row at which the heaviest path ends, if it is open. */
  heaviest: number | null;
  /** Whether `open_all` stopped at 200,000 rows, and left the rest closed. */
  capped: boolean;
  frames: Frame[];
  rows: TreeRow[];
}

/** The functions that match the search, or all. */
export interface FunctionsRequest extends Selection, Searching, Page {
  /** "self" unless given. Weights go largest first and names from A, unless `reverse`. */
  sort?: "self" | "total" | "name" | "module";
  reverse?: boolean;
  /** Gives this function's row in `revealed`. */
  reveal?: FunctionKey;
}

export interface FunctionRow extends Frame {
  self: number;
  total: number;
}

export interface Ratio {
  name: string;
  /** Of self weights; null where either measure has none. */
  value: number | null;
  /** It rests on too few samples to be trusted. */
  few_samples: boolean;
}

export interface FunctionTableRow extends FunctionRow {
  /** An item for each of the table's, here and below. */
  beside?: { measure: string; self: number; total: number }[];
  ratios?: Ratio[];
}

export interface Functions extends Answer {
  /** The other sampled measures of a profile that has several, in the same selection. */
  beside?: { measure: string; unit: Answer["unit"]; total: number; samples: number }[];
  /** Of the totals. `of` and `to` are measures. */
  ratios?: (Ratio & { of: string; to: string })[];
  count: number;
  offset: number;
  revealed: number | null;
  rows: FunctionTableRow[];
}

export interface FunctionRequest extends Selection {
  function: FunctionKey;
}

/** `weight` entered the outermost match through this caller, so the weights add up. */
export interface Caller extends Frame {
  weight: number;
}

export interface FunctionDetails extends Answer {
  /** With its whole name. Null only if the profile has no such function. */
  function: (FunctionRow & { path: string | null }) | null;
  caller_count: number;
  /** The 20 heaviest. */
  callers: Caller[];
}

export interface SearchRequest extends Selection, Searching {
  search: string;
}

export interface Search extends Answer {
  /** The weight of the stacks that have a match, each counted once, and of those that end in one. */
  matched: number;
  matched_self: number;
  function_count: number;
  /** The 20 with the largest totals. */
  functions: FunctionRow[];
  caller_count: number;
  /** The 20 heaviest. */
  callers: Caller[];
}
