// The transforms: their keys, their words in menus, and their words in breadcrumbs.

import type { Transform } from "../api";
import { tell } from "./notice";
import { isInverted, NO_TARGET, type Target } from "./selection";
import { act, state } from "./state";

const MOST_TRANSFORMS = 64;

export interface TransformKind {
  /** What a Transform has before its colon. */
  name: string;
  key: string;
  label: string;
  crumb: string;
  /** Null if it does not apply to the target, and "" if it needs none. */
  subject(target: Target): string | null;
}

const ofFunction = (target: Target): string | null => target.function;

export const TRANSFORMS: TransformKind[] = [
  { name: "focus", key: "f", label: "Focus on this function", crumb: "focus", subject: ofFunction },
  { name: "focus-node", key: "F", label: "Focus on this call only", crumb: "focus call", subject: ({ node }) => node },
  { name: "hide", key: "m", label: "Merge this function into its callers", crumb: "merge", subject: ofFunction },
  {
    name: "hide-node",
    key: "M",
    label: "Merge this call only",
    crumb: "merge call",
    subject: (target) => (target.function && target.node && !isInverted(target.node) ? target.node : null),
  },
  { name: "drop", key: "d", label: "Drop samples with this function", crumb: "drop", subject: ofFunction },
  { name: "collapse", key: "c", label: "Collapse what it calls", crumb: "collapse", subject: ofFunction },
  {
    name: "collapse-module",
    key: "C",
    label: "Collapse its library",
    crumb: "collapse library",
    subject: ({ module }) => module,
  },
  { name: "collapse-recursion", key: "r", label: "Collapse recursion", crumb: "collapse recursion", subject: () => "" },
  { name: "no-inline", key: "n", label: "Hide inlined frames", crumb: "no inlined frames", subject: () => "" },
];

export function crumbOf(transform: Transform): string {
  const [name = ""] = transform.split(":", 1);
  return TRANSFORMS.find((kind) => kind.name === name.replace(/-re$/, ""))?.crumb ?? name;
}

export function addTransform(transform: Transform): void {
  const { transform: before } = state.value;
  if (before[before.length - 1] === transform) return tell("That transform is already applied");
  if (before.length >= MOST_TRANSFORMS)
    return tell(`At most ${MOST_TRANSFORMS} transforms apply at once. Remove one first.`);
  const removesTarget = /^(hide|drop|collapse-module)/.test(transform);
  const movesNodes = !transform.startsWith("focus");
  act({ transform: [...before, transform], ...(removesTarget ? NO_TARGET : movesNodes ? { node: null } : {}) });
}

export function applyTransform(kind: TransformKind, target: Target): void {
  const subject = kind.subject(target);
  if (subject !== null) addTransform((subject ? `${kind.name}:${subject}` : kind.name) as Transform);
  else
    tell(
      target.function || target.node ? `“${kind.label}” does not apply to what is selected` : "Select a function first",
    );
}

export function removeTransform(index: number): void {
  act({ transform: state.value.transform.filter((_, at) => at !== index) });
}
