// How one wait is described.

import { withoutArguments } from "../../shared/format";
import type { Frame, Overview } from "../api";
import { duration, moment } from "../ui/format";
import type { Party, Stacked, Wait } from "../waits_api";

const STATE_TITLES = { running: "Running", runnable: "Runnable", blocked: "Blocked", unknown: "State unknown" };
const CALLS_NAMED = 3;

export function titleOfWait({ state, reason }: Wait): string {
  return reason ? `${STATE_TITLES[state]}: ${reason}` : STATE_TITLES[state];
}

function nameOfParty({ name, tid }: Pick<Party, "name" | "tid">): string {
  return tid === null ? name : `${name} (${tid})`;
}

/** The innermost calls of the program itself. */
export function placeOfWait({ stack }: Stacked, frames: Frame[]): string {
  const calls = stack.flatMap((place) => frames[place] ?? []);
  const own = calls.filter(({ kind }) => kind === "program");
  return (own.length > 0 ? own : calls)
    .slice(0, CALLS_NAMED)
    .map(({ name }) => withoutArguments(name))
    .join(" ← ");
}

/** A sentence for each cycle. */
export function describeDeadlocks({ deadlocked }: Overview): string[] {
  return [...new Set(deadlocked.map(({ cycle }) => cycle))].map((number) => {
    const waits = deadlocked
      .filter(({ cycle }) => cycle === number)
      .map((thread) => `${nameOfParty(thread)} waits for ${thread.lock ?? "a lock"}`);
    return `Deadlock: ${waits.join("; ")}. Each lock is held by the next thread, and the last by the first.`;
  });
}

export function factsOf(wait: Wait): [string, string][] {
  const { start, end, runnable, estimated, open, merged, cpu, lock, holder, waker, state } = wait;
  const length = `${estimated ? "about " : ""}${duration(end - start)}`;
  const remark = merged ? ", summed from short ones" : open ? ", and had not ended" : "";
  const rows: [string, string | false | null | undefined][] = [
    ["For", length + remark],
    ["Then runnable", runnable > 0 && duration(runnable)],
    ["From", moment(start, (end - start) / 100, end)],
    ["Thread", nameOfParty(wait)],
    ["CPU", state === "running" && cpu !== null && String(cpu)],
    ["Lock", lock],
    ["Held by", holder && nameOfParty(holder)],
    [state === "blocked" ? "Woken by" : "Started by", waker && nameOfParty(waker)],
  ];
  return rows.flatMap(([term, value]) => (value ? [[term, value]] : []));
}
