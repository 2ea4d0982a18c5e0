// Which boxes a view shows, and where. Knows nothing of the page.

import { at, type Box, type Graph } from "./data";

/** Neighbouring boxes with one caller, from the first to the last. Often it is one box. */
export interface Span {
  readonly first: Box;
  last: Box;
}

export interface Tile extends Span {
  /** A caller lies on the way to the view's span, and a crowd stands for boxes too narrow to draw. */
  readonly role: "frame" | "caller" | "crowd";
  readonly x: number;
  width: number;
  count: number;
}

const NARROWEST = 1.5; // pixels
// A crowd is kept narrow, so that zooming into it always gains detail.
const WIDEST_CROWD = 40;

export function weightOf(span: Span): number {
  return span.first === span.last ? span.first.total : span.last.start + span.last.total - span.first.start;
}

export function styleOf({ label, change }: Box): string {
  return change?.tone ?? `${label.kind} s${label.shade}${label.inlined ? " inlined" : ""}`;
}

function callersOf(box: Box): Box[] {
  const callers: Box[] = [];
  for (let caller = box.parent; caller; caller = caller.parent) callers.push(caller);
  return callers.reverse();
}

/** The tiles of each row, the root's first. */
export function layOut(graph: Graph, view: Span, width: number): Tile[][] {
  const rows: Tile[][] = callersOf(view.first).map((box) => [
    { first: box, last: box, role: "caller", x: 0, width, count: 1 },
  ]);
  const scale = width / weightOf(view);
  for (let id = view.first.id; id < view.last.end;) {
    const box = at(graph.boxes, id);
    const row = (rows[box.depth] ??= []);
    const place = { x: (box.start - view.first.start) * scale, width: box.total * scale };
    const isNarrow = place.width < NARROWEST;
    const left = row[row.length - 1];
    if (isNarrow && left?.role === "crowd" && left.last.parent === box.parent && left.width < WIDEST_CROWD) {
      left.last = box;
      left.width += place.width;
      left.count++;
    } else {
      row.push({ first: box, last: box, role: isNarrow ? "crowd" : "frame", ...place, count: 1 });
    }
    id = isNarrow ? box.end : id + 1;
  }
  return rows;
}
