// The menu of a function or a call.

import type { Frame } from "../api";
import { encode, send } from "../data/transport";
import { copy } from "../state/notice";
import { openSource, type Target } from "../state/selection";
import { act, state } from "../state/state";
import { applyTransform, TRANSFORMS } from "../state/transforms";
import { showMenu, type MenuItem, type Point } from "../ui/floating";

/** A frame has only the start of a long name. */
async function copyName({ name, function: key }: Frame): Promise<void> {
  const whole =
    key && name.endsWith("…")
      ? await send("function", encode({ file: state.value.file, function: key })).catch(() => null)
      : null;
  await copy(whole?.function?.name ?? name);
}

/** `own` are the view's items, which come first. */
export function showFrameMenu(at: Point, frame: Frame, target: Target, own: MenuItem[] = []): void {
  const disabled = !target.function;
  showMenu(at, frame.name, [
    [
      ...own,
      { label: "Show the source", key: "Enter", disabled, run: () => openSource(target) },
      { label: "Show callers and callees", disabled, run: () => act({ ...target, view: "functions" }) },
    ],
    TRANSFORMS.map((kind) => ({
      label: kind.label,
      key: kind.key,
      disabled: kind.subject(target) === null,
      run: () => applyTransform(kind, target),
    })),
    [{ label: "Copy the name", run: () => void copyName(frame) }],
  ]);
}
