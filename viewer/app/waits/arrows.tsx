// The outline of the selected wait and of the one pointed at, each with an arrow from its waker.

import type { VNode } from "preact";
import { useStore } from "../state/store";
import type { OverlayProps } from "../timeline/extensions";
import { placeOf } from "../timeline/range";
import { TRACK_HEIGHT } from "../timeline/tiles";
import type { Wait } from "../waits_api";
import { hoveredWait, useSelectedWait } from "./choice";

const HEAD = 4; // pixels

function Marks({ wait, style, axis, topOf }: OverlayProps & { wait: Wait; style: string }): VNode | null {
  const top = topOf(wait.tid, wait.pid);
  if (top === null) return null;
  const { left, width } = placeOf([wait.start, wait.end + wait.runnable], axis);
  const wakerTop = wait.waker?.tid ? topOf(wait.waker.tid, wait.waker.pid) : null;
  const x = axis.xOf(wait.state === "blocked" ? wait.end : wait.start);
  const way = Math.sign(top - (wakerTop ?? top));
  const [from, to] = [(wakerTop ?? 0) + TRACK_HEIGHT / 2, top + TRACK_HEIGHT / 2];
  return (
    <g class={style}>
      <rect x={left} y={top + 1} width={Math.max(2, width)} height={TRACK_HEIGHT - 2} rx={2} />
      {way !== 0 && x >= 0 && x <= axis.width && (
        <g class="arrow" data-waker={wait.waker?.tid}>
          <circle cx={x} cy={from} r={3} />
          <path d={`M${x} ${from}V${to}l${-HEAD} ${-2 * HEAD * way}h${2 * HEAD}L${x} ${to}`} />
        </g>
      )}
    </g>
  );
}

export function WakeArrows(props: OverlayProps): VNode | null {
  const selected = useSelectedWait().data?.wait;
  const hovered = useStore(hoveredWait);
  if (!selected && !hovered) return null;
  return (
    <svg class="overlay wakes" aria-hidden="true">
      {hovered && <Marks {...props} wait={hovered} style="hovered" />}
      {selected && <Marks {...props} wait={selected} style="selected" />}
    </svg>
  );
}
