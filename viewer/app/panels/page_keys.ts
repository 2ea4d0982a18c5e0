// The keys that work everywhere, unless the focused pane has a use for them.

import { NO_TARGET, select, selectRange, setInverted, withoutFilter } from "../state/selection";
import { act, state, undo } from "../state/state";
import { applyTransform, TRANSFORMS } from "../state/transforms";
import { dispatch, isTyping, type Keys } from "../ui/keys";
import { keyOfView, VIEW_NAMES } from "../views/views";
import { follow, NO_WAIT } from "../waits/choice";
import { copyCommand } from "./breadcrumbs";
import { helpIsOpen } from "./help";
import { focusSearch } from "./search_field";
import { focusView } from "./tabs";

function clearOneStep(): void {
  const { function: chosen, node, search, zoom, range, view, event } = state.value;
  if ((chosen || node) && view !== "source") select(NO_TARGET);
  else if (event !== null && view === "events") act({ event: null });
  else if (state.value.waitThread !== null) act(NO_WAIT);
  else if (search) act({ search: "" });
  else if (zoom && view === "flame") act({ zoom: null });
  else if (range) selectRange(null);
  else act(withoutFilter(state.value));
}

function switchPane(): void {
  const timeline = document.querySelector<HTMLElement>(".timeline");
  if (!timeline || timeline.contains(document.activeElement)) focusView();
  else (timeline.querySelector<HTMLElement>(".grid") ?? timeline).focus();
}

const KEYS: Keys = {
  ...Object.fromEntries(
    VIEW_NAMES.map((view) => [
      keyOfView(view),
      () => {
        focusView();
        act({ view });
      },
    ]),
  ),
  ...Object.fromEntries(TRANSFORMS.map((kind) => [kind.key, () => applyTransform(kind, state.value)])),
  "/": focusSearch,
  "?": () => (helpIsOpen.value = true),
  i: () => setInverted(!state.value.inverted),
  t: switchPane,
  "[": () => void follow("back"),
  "]": () => void follow("forward"),
  u: undo,
  "Ctrl+z": undo,
  y: () => void copyCommand(),
  Escape: clearOneStep,
};

export function onPageKey(event: KeyboardEvent): void {
  dispatch(event, { "Ctrl+f": focusSearch, ...(!isTyping(event) && KEYS) });
}
