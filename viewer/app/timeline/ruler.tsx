// The times along an axis.

import type { VNode } from "preact";
import { moment } from "../ui/format";
import type { Axis } from "./axis";

const LEAST_GAP = 96; // pixels

/** `reserved` pixels at the end stay free. */
export function Ticks({ axis, reserved = 0 }: { axis: Axis; reserved?: number }): VNode | null {
  if (axis.width <= 0) return null;
  const least = Math.max(1, (axis.length / axis.width) * LEAST_GAP);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks: VNode[] = [];
  for (let time = Math.ceil(axis.span[0] / step) * step; axis.xOf(time) < axis.width - reserved - 44; time += step)
    ticks.push(
      <span class="tick" style={{ left: Math.round(axis.xOf(time)) }}>
        {time === 0 ? "0" : moment(time, step, axis.span[1])}
      </span>,
    );
  return <>{ticks}</>;
}
