// All that the user has chosen, and how each part is written in the address.

import type { Transform } from "../api";

/** Nanoseconds; the end is not included. */
export type Span = readonly [start: number, end: number];

interface Field<Value> {
  initial: Value;
  /** Gives undefined for what it cannot read. */
  read(words: string[]): Value | undefined;
  write(value: Value): string[];
}

type Reader<Value> = (word: string) => Value | undefined;

function spell(value: unknown): string {
  if (Array.isArray(value)) return value.join("..");
  return String(typeof value === "boolean" ? Number(value) : value);
}

function one<Value>(initial: Value, read: Reader<NoInfer<Value>>): Field<Value> {
  return { initial, read: ([word = ""]) => read(word), write: (value) => (value === initial ? [] : [spell(value)]) };
}

function many<Value>(read: Reader<Value>): Field<Value[]> {
  return {
    initial: [],
    read(words) {
      const values = words.map(read).filter((value) => value !== undefined);
      return values.length === words.length ? values : undefined;
    },
    write: (values) => values.map(spell),
  };
}

function choice<Word extends string>(first: Word, ...others: Word[]): Field<Word> {
  return one(first, (word) => [first, ...others].find((known) => known === word));
}

const readText: Reader<string> = (word) => word;
const readNumber: Reader<number> = (word) => (/^\d{1,16}$/.test(word) ? Number(word) : undefined);
const readTransform: Reader<Transform> = (word) => (/^[a-z-]+(:.+)?$/s.test(word) ? (word as Transform) : undefined);
const readSpan: Reader<Span> = (word) => {
  const [start, end] = word.split("..").map(readNumber);
  return start !== undefined && end !== undefined && start < end ? [start, end] : undefined;
};

const readFlag: Reader<boolean> = (word) => (word === "1" ? true : word === "0" ? false : undefined);

const flag = one<boolean>(false, readFlag);
const text = one<string | null>(null, readText);
const span = one<Span | null>(null, readSpan);
const number = one<number | null>(null, readNumber);
const pixels = number;

export const FIELDS = {
  file: one<number>(0, readNumber),
  view: choice("flame", "tree", "functions", "chart", "source", "waits", "zones", "memory", "events", "diff"),

  // The selection, which every view follows.
  measure: text,
  range: span,
  pid: many(readNumber),
  tid: many(readNumber),
  processName: many(readText),
  threadName: many(readText),
  cpu: many(readNumber),
  zone: text,
  phase: text,
  benchmark: text,
  path: flag,
  split: flag,
  transform: many(readTransform),
  search: one<string>("", readText),
  regex: flag,
  // These count only while the measure is of waits.
  state: many(readText),
  reason: many(readText),
  lock: many(readText),
  waker: many(readText),
  idle: choice("usual", "show", "hide", "only"),
  wakers: flag,

  // What was clicked: a function with its module, and perhaps one call of it.
  function: text,
  module: text,
  node: text,
  // Or a wait.
  waitThread: number,
  waitProcess: number,
  waitTime: number,

  // The views' own.
  inverted: flag,
  order: choice("weight", "name"),
  zoom: text,
  open: many(readText),
  openAll: many(readText),
  close: many(readText),
  sort: choice("self", "total", "name", "module"),
  reverse: flag,
  chartWindow: span,
  sourceFile: text,
  routine: text,
  codePanes: choice("both", "source", "assembly"),
  waitsBy: choice("wait", "reason", "lock", "waker"),
  memory: choice("stacks", "sizes", "leaks"),
  /** The last range that a click on the heap chose. */
  moment: span,

  // The events'.
  event: one<number | null>(null, readNumber),
  eventSearch: one<string>("", readText),
  eventSort: text,
  eventReverse: flag,
  eventGroup: text,

  // The zones'.
  zoneSubject: choice("zones", "lock_waits", "lock_holds"),
  zoneSort: choice("self", "total", "count", "median", "p99", "max", "waiting", "name"),
  zoneReverse: flag,
  zoneName: text,
  /** The lengths whose occurrences are listed. */
  zoneBand: span,
  zonePane: choice("slowest", "earliest", "why", "source"),
  zoneMark: text,

  // The comparison's.
  against: number,
  pinnedRange: span,
  pinnedZone: text,
  swapped: flag,
  normalized: flag,
  diffSort: choice("change", "total", "before", "after", "name"),
  diffRows: choice("all", "significant", "appeared", "vanished"),
  diffZoom: text,
  diffTimeline: flag,

  // The timeline's.
  window: span,
  mark: many(readSpan),
  group: choice("process", "thread", "cpu"),
  /** Null leaves it to the number of processes. */
  folded: one<boolean | null>(null, readFlag),
  toggle: many(readText),
  pin: many(readText),
  hide: many(readText),
  trackFilter: one<string>("", readText),

  theme: choice("system", "light", "dark"),
  timelineHeight: pixels,
  detailsWidth: pixels,
  callersHeight: pixels,
};

export type State = { readonly [Key in keyof typeof FIELDS]: (typeof FIELDS)[Key]["initial"] };

const entries = Object.entries(FIELDS) as [keyof State, Field<unknown>][];
const VERSION = "1";

export const INITIAL = Object.fromEntries(entries.map(([key, field]) => [key, field.initial])) as State;

/** What neither Back nor another file changes. */
export function looksOf({ theme, timelineHeight, detailsWidth, callersHeight }: State): Partial<State> {
  return { theme, timelineHeight, detailsWidth, callersHeight };
}

export function writeAddress(state: State): string {
  const query = new URLSearchParams({ v: VERSION });
  for (const [key, field] of entries) for (const word of field.write(state[key])) query.append(key, word);
  return `#${query.toString().replace(/%3A/g, ":")}`;
}

/** `dropped` names the parts that could not be read. */
export function readAddress(hash: string): { state: State; dropped: string[] } {
  const query = new URLSearchParams(hash.slice(1));
  if ((query.get("v") ?? VERSION) !== VERSION)
    return { state: INITIAL, dropped: ["all of it, since it comes from another version of wick"] };
  query.delete("v");
  const state: Record<string, unknown> = { ...INITIAL };
  const dropped: string[] = [];
  for (const key of new Set(query.keys())) {
    const value = entries.find(([known]) => known === key)?.[1].read(query.getAll(key));
    if (value === undefined) dropped.push(key);
    else state[key] = value;
  }
  return { state: state as State, dropped };
}
