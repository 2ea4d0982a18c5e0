// The requests about waits, and their answers. api.ts says how requests are written.

import type { Answer, Frame, NodeKey, Page, Selection, ThreadKey } from "./api";

export interface WaitRequests {
  path: [PathRequest, Path];
  states: [StatesRequest, States];
  wait: [WaitRequest, WaitAnswer];
  waits: [WaitsRequest, Waits];
}

export type ThreadState = "running" | "runnable" | "blocked" | "unknown";

/** The part of a selection that needs the measure wait, wall or lock. As the command line's options. */
export interface WaitFilters {
  state?: string[];
  reason?: string[];
  lock?: string[];
  waker?: string[];
  /** Unless given, idle pools are set aside as in a report. */
  idle?: "show" | "hide" | "only";
  wakers?: boolean;
}

/** What a summary has in those measures. */
export interface WaitTally {
  states?: Record<ThreadState, number>;
  estimated_ns?: number;
  /** Waits that were left out, though they may be of the chosen kind. */
  unknown_reasons_ns?: number;
  set_aside?: { total: number; threads: number; function: string | null };
}

/** Buckets and tiles are those of `timeline`. */
export interface StatesRequest {
  level: number;
  tile: number;
  tiles: number;
  /** At most 256, and threads times tiles at most 2,048. */
  thread: ThreadKey[];
}

export interface ThreadStates {
  tid: number;
  /** If the request gave one. */
  pid?: number;
  /**
   * Six numbers for each run of buckets that look alike: how many they are, and the percentage of each in which the
   * thread was running, runnable, blocked on I/O, blocked otherwise, and in an unknown state.
   */
  runs: number[];
  /** The waits that are at least 40 buckets long. */
  labels: { start: number; end: number; reason: string; place: string | null }[];
}

export interface States extends Answer {
  level: number;
  tile: number;
  tiles: number;
  threads: ThreadStates[];
}

/** The longest wait within `slack` of `time`, or else the thread's span at that time. */
export interface WaitRequest {
  thread: ThreadKey;
  time: number;
  slack?: number;
  /** Gives instead the last wait of its waker, or the next wait that its thread ended. */
  step?: "back" | "forward";
}

export interface Party {
  /** Null for a timer or an interrupt. */
  tid: number | null;
  pid: number | null;
  name: string;
}

export interface Stacked {
  /** Places in `frames`, innermost first: at most 128 of `depth`. */
  stack: number[];
  depth: number;
}

export interface Wait extends Party, Stacked {
  tid: number;
  start: number;
  end: number;
  /** How long it then waited for a CPU. */
  runnable: number;
  state: ThreadState;
  reason: string | null;
  cpu: number | null;
  estimated: boolean;
  /** It had not ended when the recording did. */
  open: boolean;
  /** It sums short waits that were alike. */
  merged: boolean;
  lock: string | null;
  holder?: Party;
  waker?: Party & Stacked;
}

export interface WaitAnswer extends Answer {
  wait: Wait | null;
  frames: Frame[];
}

/** The selection's critical path from `from` to `to`. Steps and links that are under a pixel apart are merged. */
export interface PathRequest extends Selection {
  from: number;
  to: number;
  width: number;
}

export interface Path extends Answer {
  /** Columns of equal length: the stretches that it spends in each thread. */
  legs: { tid: number[]; pid: number[]; start: number[]; end: number[] };
  /** The same, for where it passes from one thread to another. */
  links: { time: number[]; from: number[]; from_pid: number[]; to: number[]; to_pid: number[] };
}

export interface WaitsRequest extends Selection, Page {
  by: "wait" | "reason" | "lock" | "waker";
}

/** As a row of `wick report --json`. */
export interface WaitRow extends Record<ThreadState, number> {
  name: string;
  weight: number;
  /** Chooses the row's waits as the filter that `by` names. */
  value: string | null;
  process: string | null;
  pid: number | null;
  tid: number | null;
  count: number;
  count_is_least: boolean;
  longest: number | null;
  longest_start: number | null;
  longest_tid: number | null;
  /** By wait. */
  reasons?: string;
  callers?: string | null;
  node?: NodeKey | null;
}

export interface Waits extends Answer {
  count: number;
  offset: number;
  rows: WaitRow[];
}
