// A line between two panes that sets the size of one.

import type { VNode } from "preact";
import { adjust } from "../state/state";
import { drag } from "./drag";
import { clamp } from "./format";
import { dispatch } from "./keys";

interface Props {
  label: string;
  field: "timelineHeight" | "detailsWidth" | "callersHeight";
  /** Where the pane lies, as seen from the divider. */
  pane: "above" | "below" | "right";
  size: number;
}

const STEP = 24; // pixels
const LEAST_LEFT = 120; // for the other pane

export function Divider({ label, field, pane, size }: Props): VNode {
  const upright = pane === "right";
  const resize = (divider: EventTarget | null): ((moved: number) => void) => {
    const { parentElement, previousElementSibling, nextElementSibling } = divider as HTMLElement;
    const extent = (element: Element | null): number => (upright ? element?.clientWidth : element?.clientHeight) ?? 0;
    const from = extent(pane === "above" ? previousElementSibling : nextElementSibling);
    const most = extent(parentElement) - LEAST_LEFT;
    return (moved) => adjust({ [field]: Math.round(clamp(from + (pane === "above" ? moved : -moved), 0, most)) });
  };
  const press = (event: PointerEvent): void => {
    const move = resize(event.currentTarget);
    event.preventDefault();
    drag(event, ({ clientX, clientY }) => move(upright ? clientX - event.clientX : clientY - event.clientY));
  };
  const reset = (): void => adjust({ [field]: null });
  const onKeyDown = (event: KeyboardEvent): void => {
    const move = resize(event.currentTarget);
    dispatch(event, {
      [upright ? "ArrowLeft" : "ArrowUp"]: () => move(-STEP),
      [upright ? "ArrowRight" : "ArrowDown"]: () => move(STEP),
      Enter: reset,
    });
  };
  return (
    <div
      class="divider"
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={upright ? "vertical" : "horizontal"}
      aria-valuenow={size}
      aria-valuemax={Math.max(size, upright ? innerWidth : innerHeight)}
      onPointerDown={press}
      onDblClick={reset}
      onKeyDown={onKeyDown}
    />
  );
}
