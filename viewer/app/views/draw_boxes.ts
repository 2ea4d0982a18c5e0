// Draws the boxes of a flame graph or a stack chart.

import type { Frame, NodeKey } from "../api";
import { shortenings } from "../ui/format";
import { hatch, styleOf, type Palette } from "../ui/palette";

export const BOX_HEIGHT = 18;
const PADDING = 5;
const FONT_SIZE = 11;

export interface Box {
  /** Its place in the answer's columns. */
  index: number;
  row: number;
  x: number;
  width: number;
  /** Null for the root, and for a crowd of calls too narrow to draw. */
  frame: Frame | null;
  node: NodeKey;
  caption: string;
  /** On the way to the zoomed call. */
  pale?: boolean;
  /** Stands for several calls. */
  merged?: boolean;
  /** The part of a crowd that matches the search. */
  matchedShare?: number;
}

export interface Scene {
  boxes: readonly Box[];
  height: number;
  topOf(this: void, row: number): number;
  searching: boolean;
  /** Every call of this function is outlined. */
  outlined: string | null;
}

interface Look {
  style: string;
  captions: string[];
}

const looks = new WeakMap<Frame, Look>();

function lookOf(frame: Frame): Look {
  let look = looks.get(frame);
  if (!look) looks.set(frame, (look = { style: styleOf(frame), captions: shortenings(frame.name) }));
  return look;
}

function fit(captions: string[], columns: number): string {
  return (
    captions.find((caption) => caption.length <= columns) ??
    `${captions[captions.length - 1]?.slice(0, columns - 1) ?? ""}…`
  );
}

/** Tells the kinds apart without their hue. */
function asideOf({ kind, module }: Frame): string {
  return kind === "library" ? (module ?? "") : kind === "kernel" ? "kernel" : kind === "jit" ? "JIT" : "";
}

export function drawBoxes(context: CanvasRenderingContext2D, palette: Palette, scene: Scene): void {
  const { colors } = palette;
  const stripes = hatch(context, colors.mute, colors.hatch);
  const isInSight = ({ row }: Box): boolean => scene.topOf(row) > -BOX_HEIGHT && scene.topOf(row) < scene.height;
  const boxes = scene.boxes.filter(isInSight);
  const isMatch = (box: Box): boolean => scene.searching && box.frame?.match === true;
  const isPale = (box: Box): boolean => !isMatch(box) && (scene.searching || box.pale === true);
  const trace = (box: Box, least = 0): void => {
    const width = Math.max(least, box.width - Math.min(1, box.width / 4));
    context.beginPath();
    context.roundRect(box.x, scene.topOf(box.row), width, BOX_HEIGHT - 1, width > 6 ? 2.5 : 0);
  };

  for (const box of boxes) {
    const { frame } = box;
    const y = scene.topOf(box.row);
    context.globalAlpha = isPale(box) ? 0.6 : 1;
    context.fillStyle = isMatch(box)
      ? colors.accent
      : !frame || isPale(box)
        ? colors.mute
        : frame.kind === "marker"
          ? stripes
          : palette.fill(lookOf(frame).style);
    if (box.width > 7) {
      trace(box);
      context.fill();
    } else {
      context.fillRect(box.x, y, Math.max(isMatch(box) ? 1.5 : 0, box.width * 0.85), BOX_HEIGHT - 1);
    }
    if (box.merged && box.width > 3) {
      context.fillStyle = stripes;
      context.fillRect(box.x, y + BOX_HEIGHT - 4, box.width - 1, 3);
    }
    if (scene.searching && box.matchedShare) {
      context.globalAlpha = 0.7;
      context.fillStyle = colors.accent;
      context.fillRect(box.x, y, Math.max(1, box.width * box.matchedShare), BOX_HEIGHT - 1);
    }
  }

  // Matches that are scrolled out of sight show at the edge that they lie beyond.
  context.globalAlpha = 1;
  context.fillStyle = colors.accent;
  for (const box of scene.searching ? scene.boxes : []) {
    const [y, width] = [scene.topOf(box.row), box.width * (isMatch(box) ? 1 : (box.matchedShare ?? 0))];
    if (width > 0 && !isInSight(box)) context.fillRect(box.x, y < 0 ? 0 : scene.height - 3, Math.max(1.5, width), 3);
  }

  context.strokeStyle = colors.accent;
  context.lineWidth = 1.5;
  for (const box of boxes) {
    if (!scene.outlined || box.frame?.function !== scene.outlined) continue;
    trace(box, 1);
    context.stroke();
  }

  // Changing the font is slow, so each of the two is set once.
  for (const slanted of [false, true]) {
    context.font = `${slanted ? "italic " : ""}${FONT_SIZE}px ${palette.font}`;
    const column = context.measureText("0").width;
    for (const box of boxes) {
      const { frame } = box;
      const room = box.width - 2 * PADDING;
      const columns = Math.floor(room / column);
      if (columns < 3 || (frame?.inlined ?? false) !== slanted) continue;
      const isDark = !slanted && (frame?.kind === "kernel" || frame?.kind === "process");
      const isPlain = isPale(box) || !frame || frame.kind === "marker";
      const caption = fit(frame ? lookOf(frame).captions : [box.caption], columns);
      if (columns < 4 && caption.endsWith("…")) continue;
      const baseline = scene.topOf(box.row) + BOX_HEIGHT / 2 + 3.5;
      context.fillStyle = isMatch(box)
        ? colors["on-accent"]
        : isPlain
          ? colors.ink
          : colors[isDark ? "on-dark" : "on-light"];
      context.fillText(caption, box.x + PADDING, baseline, room);
      const aside = frame ? asideOf(frame) : "";
      if (!aside || caption.length + 2 + aside.length > columns) continue;
      context.globalAlpha = isDark ? 0.9 : 0.72;
      context.fillText(aside, box.x + PADDING + context.measureText(caption).width + 1.5 * column, baseline);
      context.globalAlpha = 1;
    }
  }
}
