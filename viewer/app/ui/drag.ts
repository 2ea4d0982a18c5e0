// Follows a pointer from its press to its release, wherever it goes.

import { endGesture } from "../state/state";

const SLACK = 3; // pixels that a click may move

/** `onClick` is called instead if the pointer hardly moved. */
export function drag(press: PointerEvent, onMove: (event: PointerEvent) => void, onClick?: () => void): void {
  if (press.button !== 0) return;
  const controller = new AbortController();
  const options = { signal: controller.signal };
  let moved = false;
  const move = (event: PointerEvent): void => {
    if (!moved && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) <= SLACK) return;
    moved = true;
    onMove(event);
  };
  const end = (event: PointerEvent): void => {
    controller.abort();
    endGesture();
    if (!moved && event.type === "pointerup") onClick?.();
  };
  endGesture();
  addEventListener("pointermove", move, options);
  addEventListener("pointerup", end, options);
  addEventListener("pointercancel", end, options);
}
