// Steps through what the search found.

import { encode, send } from "../data/transport";
import { graphOf, searchingOf, select, selectionOf, targetOf } from "../state/selection";
import { adjust, state } from "../state/state";
import { Store } from "../state/store";
import { WIDEST_GRAPH } from "./flame_graph";

/** The call that was last stepped to, for the view to bring into sight. */
export const visited = new Store<{ node: string; depth: number } | null>(null);

function after<Item>(items: Item[], isCurrent: (item: Item) => boolean, by: number): Item | undefined {
  const current = items.findIndex(isCurrent);
  return items[current < 0 ? (by > 0 ? 0 : items.length - 1) : (current + by + items.length) % items.length];
}

/** Selects the next matching call, heaviest first. */
export async function stepToCall(by: number): Promise<void> {
  const from = state.value;
  const { boxes, frames } = await send(
    "flame",
    encode({ file: from.file, ...graphOf(from), width: WIDEST_GRAPH, depths: 512 }),
  );
  const calls = boxes.node
    .map((node, at) => ({
      node,
      depth: boxes.depth[at] ?? 0,
      total: boxes.total[at] ?? 0,
      frame: frames[boxes.frame[at] ?? -1] ?? null,
    }))
    .filter(({ frame }) => frame?.match)
    .sort((a, b) => b.total - a.total);
  const next = after(calls, ({ node }) => node === state.value.node, by);
  if (!next) return stepToFunction(by);
  adjust({ ...targetOf(next.frame, next.node), zoom: null, close: [] });
  visited.value = next;
}

/** Selects the next matching function, heaviest first. */
export async function stepToFunction(by: number): Promise<void> {
  const from = state.value;
  const sorting = from.view === "functions" ? { sort: from.sort, reverse: from.reverse } : { sort: "total" };
  const { rows } = await send(
    "functions",
    encode({ file: from.file, ...selectionOf(from), ...searchingOf(from), ...sorting, limit: 1000 }),
  );
  const next = after(rows, (row) => row.function === state.value.function, by);
  if (next) select(targetOf(next));
}
