// The wait that is selected or pointed at, and the filters that choose among waits.

import { encode, send } from "../data/transport";
import { useQuery, type Query } from "../data/query";
import type { Span, State } from "../state/fields";
import { tell } from "../state/notice";
import { NO_TARGET } from "../state/selection";
import { adjust, state, useAppState } from "../state/state";
import { Store } from "../state/store";
import type { Wait } from "../waits_api";

export const hoveredWait = new Store<Wait | null>(null);

/** Asks the timeline to bring this time into sight. */
export const wanted = new Store<Span | null>(null);

export const NO_WAIT: Partial<State> = { waitThread: null, waitTime: null };

// The waits that `[` left, so that `]` goes back the same way.
let trail: Pick<Wait, "tid" | "start" | "end">[] = [];

function show({ tid, start, end }: (typeof trail)[number]): void {
  adjust({ ...NO_TARGET, waitThread: tid, waitTime: start });
  wanted.value = [start, end];
}

export function selectWait(tid: number, start: number, end: number): void {
  trail = [];
  show({ tid, start, end });
}

export function useSelectedWait(): Query<"wait"> {
  const { waitThread: thread, waitTime: time } = useAppState();
  return useQuery("wait", thread !== null && time !== null ? { thread, time } : null);
}

function whyNoWaker({ waker, open, state: own }: Wait): string {
  if (waker) return `The chain ends here: ${waker.name} ${waker.tid === null ? "woke it" : "was not recorded"}`;
  if (own !== "blocked") return "The chain ends here: this thread was not woken by another";
  return open ? "Nothing ended this wait" : "The recorder did not see what ended this wait";
}

export async function follow(step: "back" | "forward"): Promise<void> {
  const { file, waitThread: thread, waitTime: time } = state.value;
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
