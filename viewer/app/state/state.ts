// The page's state, kept in step with the address and the browser's history.

import { INITIAL, looksOf, readAddress, writeAddress, type State } from "./fields";
import { tell, warn } from "./notice";
import { Store, useStore } from "./store";

export const state = new Store<State>(INITIAL);
export const useAppState = (): State => useStore(state);

/** Whether the page was opened with no state in its address. */
export const openedPlain = location.hash.length <= 1;

// Browsers refuse to rewrite the address for each frame of a drag.
const WRITE_INTERVAL = 200; // milliseconds
let writeTimer: number | undefined;
let writeIsDue = false;
let openGesture: string | null = null;

/** How many of the history's entries before this one are the page's own. */
function steps(): number {
  return typeof history.state === "number" ? history.state : 0;
}

function write(): void {
  writeIsDue = false;
  history.replaceState(steps(), "", writeAddress(state.value));
}

function writeSoon(): void {
  writeIsDue = true;
  if (writeTimer !== undefined) return;
  write();
  writeTimer = setTimeout(() => {
    writeTimer = undefined;
    if (writeIsDue) writeSoon();
  }, WRITE_INTERVAL);
}

/** A change that Back passes over, such as a move of the cursor. */
export function adjust(change: Partial<State>): void {
  state.value = { ...state.value, ...change };
  writeSoon();
}

/** A change that Back undoes. Those of one gesture, such as a drag, are undone together. */
export function act(change: Partial<State>, gesture: string | null = null): void {
  if (gesture !== null && gesture === openGesture) return adjust(change);
  const next = { ...state.value, ...change };
  if (writeAddress(next) === writeAddress(state.value)) return;
  if (writeIsDue) write();
  openGesture = gesture;
  history.pushState(steps() + 1, "", writeAddress(next));
  state.value = next;
}

export function endGesture(): void {
  openGesture = null;
  if (writeIsDue) write();
}

/** The gesture of typing a search. Unlike a drag, it wants only its newest answer, and that at once. */
export const TYPING = "typing";

/** Answers that arrive in the middle of a drag are worth showing, though they are already out of date. */
export function inDrag(): boolean {
  return openGesture !== null && openGesture !== TYPING;
}

export function canUndo(): boolean {
  return steps() > 0;
}

export function undo(): void {
  if (writeIsDue) write();
  if (canUndo()) history.back();
  else tell("Nothing to undo");
}

function read(): State {
  const { state: found, dropped } = readAddress(location.hash);
  if (dropped.length > 0) warn(`Part of the address could not be read, and was dropped: ${dropped.join(", ")}`);
  return found;
}

export function followAddress(): void {
  state.value = read();
  addEventListener("popstate", () => {
    openGesture = null;
    adjust({ ...read(), ...looksOf(state.value) });
  });
}
