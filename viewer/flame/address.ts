// The zoom and the search live in the address, so that Back, Reload and links all work.

import type { Graph } from "./data";
import type { Span } from "./layout";

export interface Place {
  readonly view: Span;
  readonly search: string;
  readonly ignoreCase: boolean;
}

export function readPlace(graph: Graph): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [first, last = first] = (fields.get("zoom") ?? "0").split("-").map((id) => graph.boxes[Number(id)]);
  const isSpan = first && last && first.parent === last.parent && first.id <= last.id;
  return {
    view: isSpan ? { first, last } : { first: graph.root, last: graph.root },
    search: fields.get("search") ?? "",
    ignoreCase: fields.has("anycase"),
  };
}

export function writePlace({ view: { first, last }, search, ignoreCase }: Place, isNewStep: boolean): void {
  const fields = new URLSearchParams();
  if (first.parent) fields.set("zoom", first === last ? `${first.id}` : `${first.id}-${last.id}`);
  if (search) fields.set("search", search);
  if (ignoreCase) fields.set("anycase", "1");
  try {
    const address = `${location.href.replace(/#.*/, "")}#${fields.toString()}`;
    if (isNewStep) history.pushState(stepsTaken() + 1, "", address);
    else history.replaceState(stepsTaken(), "", address);
  } catch {
    // A sandboxed frame has no history of its own; the graph works without.
  }
}

/** How many times Back stays within this graph. */
export function stepsTaken(): number {
  return typeof history.state === "number" ? history.state : 0;
}
