// The flame graph of the whole selection.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { graphOf, select, targetOf } from "../state/selection";
import { act, useAppState } from "../state/state";
import { useStore } from "../state/store";
import { plural, share } from "../ui/format";
import { BOX_HEIGHT, type Box } from "./draw_boxes";
import { FlameGraph, useFlame } from "./flame_graph";
import { Legend } from "./legend";
import { visited } from "./matches";

export function FlameView(): VNode {
  const state = useAppState();
  const flame = useFlame(graphOf(state), state.zoom);
  const { boxes, port, query } = flame;
  const { data, asked } = query;
  const upward = (asked?.graph ?? graphOf(state).graph) === "calls";

  const zoomTo = (node: string | undefined): void => act({ zoom: node || null });
  const callerOf = (box: Box): Box | undefined =>
    boxes.find(
      ({ row, x, width }) => row === box.row - 1 && x <= box.x + box.width / 2 && x + width >= box.x + box.width / 2,
    );
  const zoomIn = (): void => {
    const narrower = boxes.filter(({ frame, width }) => frame && width < port.width * 0.95);
    const box = narrower.find(({ node }) => node === state.node) ?? narrower.sort((a, b) => b.width - a.width)[0];
    if (box) zoomTo(box.node);
  };
  const zoomOut = (): void => {
    const totalOf = (box: Box): number => data?.boxes.total[box.index] ?? 0;
    zoomTo(boxes.filter((box) => box.pale && totalOf(box) > (data?.zoom.total ?? 0)).pop()?.node);
  };

  const match = useStore(visited);
  const reveal = useMemo(() => {
    const row = match?.node === state.node && !asked?.zoom ? match.depth : data?.zoom.depth;
    return row === undefined ? null : { row, reason: `${asked?.graph} ${asked?.zoom} ${match?.node}` };
  }, [match, data]);

  const beyond = flame.rowCount - Math.round((port.scroll + port.height) / BOX_HEIGHT);
  return (
    <>
      <FlameGraph
        label="Flame graph. The call tree has the same figures as a table."
        flame={flame}
        upward={upward}
        target={state}
        reveal={reveal}
        onSelect={(box) => select(targetOf(box?.frame ?? null, box?.node))}
        zoom={{ label: "Zoom in", run: (box) => zoomTo(box.frame ? box.node : callerOf(box)?.node) }}
        keys={{ "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": () => zoomTo("") }}
      />
      <Legend frames={data?.frames}>
        {asked?.zoom && data ? (
          <>
            <span>
              {data.zoom.found
                ? `Zoomed to ${share(data.zoom.total, data.total)}`
                : "The zoomed call is not in this selection"}
            </span>
            <button class="small" onClick={() => zoomTo("")}>
              Reset zoom
            </button>
          </>
        ) : (
          <span class="tip">Double-click to zoom, right-click for more</span>
        )}
        {beyond > 0 && (
          <button
            class="small"
            onClick={() => port.ref.current?.scrollBy({ top: (upward ? -0.8 : 0.8) * port.height })}
          >
            {upward ? "↑" : "↓"} {plural(beyond, "more row")}
          </button>
        )}
      </Legend>
    </>
  );
}
