// A canvas at the device's resolution.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useStore } from "../state/store";
import { palette, type Palette } from "./palette";

interface Props {
  width: number;
  height: number;
  /** Draws in CSS pixels, on an empty canvas. */
  draw(this: void, context: CanvasRenderingContext2D, palette: Palette): void;
  /** All that the picture depends on: it is drawn again only when one changes. */
  inputs: unknown[];
}

export function Canvas({ width, height, draw, inputs }: Props): VNode {
  const ref = useRef<HTMLCanvasElement>(null);
  const colors = useStore(palette);
  const ratio = devicePixelRatio;
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d");
    if (!context || width <= 0 || height <= 0) return;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
    context.save();
    draw(context, colors);
    context.restore();
  }, [width, height, ratio, colors, ...inputs]);
  return (
    <canvas
      ref={ref}
      width={Math.round(width * ratio)}
      height={Math.round(height * ratio)}
      style={{ width, height }}
      aria-hidden="true"
    />
  );
}
