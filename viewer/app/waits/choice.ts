// The wait that is selected or pointed at, and the filters that choose among waits.

import type { ThreadKey } from "../api";
import { encode, send } from "../data/transport";
import { useQuery, type Query } from "../data/query";
import type { Span, State } from "../state/fields";
import { tell } from "../state/notice";
import { NO_TARGET } from "../state/selection";
import { adjust, state, useAppState } from "../state/state";
import { Store } from "../state/store";
import { threadKey } from "../timeline/threads";
import type { Wait } from "../waits_api";

export const hoveredWait = new Store<Wait | null>(null);

/** Asks the timeline to bring this time into sight. */
export const wanted = new Store<Span | null>(null);

export const NO_WAIT: Partial<State> = { waitThread: null, waitProcess: null, waitTime: null };

type Place = Pick<Wait, "tid" | "pid" | "start" | "end">;

// The waits that `[` left, so that `]` goes back the same way.
let trail: Place[] = [];

function show({ tid, pid, start, end }: Place): void {
  adjust({ ...NO_TARGET, waitThread: tid, waitProcess: pid, waitTime: start });
  wanted.value = [start, end];
}

export function selectWait(tid: number, start: number, end: number, pid: number | null = null): void {
  trail = [];
  show({ tid, pid, start, end });
}

export function threadOfSelectedWait({ waitThread, waitProcess }: State): ThreadKey | null {
  return waitThread === null ? null : threadKey(waitThread, waitProcess);
}

export function useSelectedWait(): Query<"wait"> {
  const current = useAppState();
  const [thread, time] = [threadOfSelectedWait(current), current.waitTime];
  return useQuery("wait", thread !== null && time !== null ? { thread, time } : null);
}

function whyNoWaker({ waker, open, state: own }: Wait): string {
  if (waker) return `The chain ends here: ${waker.name} ${waker.tid === null ? "woke it" : "was not recorded"}`;
  if (own !== "blocked") return "The chain ends here: this thread was not woken by another";
  return open ? "Nothing ended this wait" : "The recorder did not see what ended this wait";
}

export async function follow(step: "back" | "forward"): Promise<void> {
  const { file, waitTime: time } = state.value;
  const thread = threadOfSelectedWait(state.value);
  if (thread === null || time === null) return tell("Click a wait on a thread’s track first");
  const retraced = step === "forward" ? trail.pop() : undefined;
  if (retraced) return show(retraced);
  const ask = (more: object): Promise<Wait | null> =>
    send("wait", encode({ file, thread, time, ...more })).then(({ wait }) => wait);
  const [from, to] = await Promise.all([ask({}), ask({ step })]).catch(() => []);
  if (!from) return tell("The server did not answer");
  if (!to) return tell(step === "back" ? whyNoWaker(from) : "This thread was not seen to wake another afterwards");
  if (step === "back") trail.push(from);
  show(to);
}
