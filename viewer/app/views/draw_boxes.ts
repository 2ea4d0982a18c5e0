// Draws the boxes of a flame graph or a stack chart.

import type { Frame, NodeKey } from "../api";
import { isRemark, shortenings } from "../ui/format";
import { styleOf, type ColorName, type Palette } from "../ui/palette";

export const BOX_HEIGHT = 18;
const PADDING = 5;
const FONT_SIZE = 11;
const ROUNDED_FROM = 7; // pixels of width

export interface Box {
  /** Its place in what the view laid out. */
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
  /** The part of it that was spent waiting. */
  waitingShare?: number;
  /** In a comparison: its class of shared/kinds.css, and what follows its name in place of the module. */
  tone?: string;
  aside?: string;
}

export interface Scene {
  boxes: readonly Box[];
  height: number;
  topOf(this: void, row: number): number;
  searching: boolean;
  /** Every call of this function is outlined. */
  outlined: string | null;
}

function once<Value>(compute: (frame: Frame) => Value): (frame: Frame) => Value {
  const known = new WeakMap<Frame, Value>();
  return (frame) => {
    const value = known.get(frame) ?? compute(frame);
    known.set(frame, value);
    return value;
  };
}

const styleOfFrame = once(styleOf);
const captionsOf = once(({ name }) => shortenings(name));

function fit(captions: string[], columns: number): string {
  return (
    captions.find((caption) => caption.length <= columns) ??
    `${captions[captions.length - 1]?.slice(0, columns - 1) ?? ""}…`
  );
}

/** Tells the kinds apart without their hue. */
function asideOf({ kind, module }: Frame): string {
  return kind === "library" ? (module ?? "") : kind === "kernel" ? "kernel" : kind === "jit" ? "VM" : "";
}

class Painter {
  private readonly stripes: CanvasPattern | string;
  private readonly inSight: Box[];

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly palette: Palette,
    private readonly scene: Scene,
  ) {
    this.stripes = palette.hatch(context, "mute", "hatch");
    this.inSight = scene.boxes.filter((box) => this.isInSight(box));
  }

  /** One colour at a time, since setting one costs more than filling a box. */
  fillBoxes(): void {
    const { context } = this;
    const batches = new Map<string | CanvasPattern, Box[]>();
    for (const box of this.inSight) {
      const fill = this.fillOf(box);
      if (!batches.get(fill)?.push(box)) batches.set(fill, [box]);
    }
    for (const [fill, boxes] of batches) {
      context.fillStyle = fill;
      for (const box of boxes) {
        if (box.width > ROUNDED_FROM) {
          this.trace(box);
          context.fill();
        } else {
          const width = Math.max(this.isMatch(box) ? 1.5 : 0, box.width - (box.width > 2 ? 0.6 : 0));
          context.fillRect(box.x, this.scene.topOf(box.row), width, BOX_HEIGHT - 1);
        }
      }
    }
    context.fillStyle = this.stripes;
    for (const { merged, x, width, row } of this.inSight)
      if (merged && width > 3) context.fillRect(x, this.scene.topOf(row) + BOX_HEIGHT - 4, width - 1, 3);
  }

  markWaiting(): void {
    const { context } = this;
    context.beginPath();
    for (const { waitingShare = 0, x, width, row } of this.inSight) {
      if (waitingShare * width < 2) continue;
      context.moveTo(x, this.scene.topOf(row) + BOX_HEIGHT - 2);
      context.lineTo(x + waitingShare * (width - 1), this.scene.topOf(row) + BOX_HEIGHT - 2);
    }
    context.lineWidth = 2;
    context.strokeStyle = this.palette.colors["waiting-gap"];
    context.stroke();
    context.setLineDash([3, 2]);
    context.strokeStyle = this.palette.colors["waiting-dash"];
    context.stroke();
    context.setLineDash([]);
  }

  /** Those inside a crowd, and those scrolled out of sight, at the edge that they lie beyond. */
  markHiddenMatches(): void {
    const { context, scene } = this;
    context.fillStyle = this.palette.colors.accent;
    for (const box of scene.boxes) {
      const [y, width] = [scene.topOf(box.row), box.width * (this.isMatch(box) ? 1 : (box.matchedShare ?? 0))];
      if (width === 0) continue;
      if (!this.isInSight(box)) context.fillRect(box.x, y < 0 ? 0 : scene.height - 3, Math.max(1.5, width), 3);
      else if (!box.frame) context.fillRect(box.x, y, Math.max(1, width), BOX_HEIGHT - 1);
    }
  }

  /** What only one side of a comparison has: dashed if it vanished. */
  outlineOneSided(): void {
    const { context } = this;
    context.strokeStyle = this.palette.colors.ink;
    context.lineWidth = 1;
    for (const box of this.inSight.filter(({ tone }) => tone === "vanished" || tone === "appeared")) {
      context.setLineDash(box.tone === "vanished" ? [3, 2] : []);
      this.trace(box);
      context.stroke();
    }
    context.setLineDash([]);
  }

  outline(key: string): void {
    this.context.strokeStyle = this.palette.colors.accent;
    this.context.lineWidth = 1.5;
    for (const box of this.inSight.filter(({ frame }) => frame?.function === key)) {
      this.trace(box);
      this.context.stroke();
    }
  }

  writeCaptions(slanted: boolean): void {
    const { context } = this;
    context.font = `${slanted ? "italic " : ""}${FONT_SIZE}px ${this.palette.font}`;
    const column = context.measureText("0").width;
    for (const box of this.inSight) {
      const { frame } = box;
      const room = box.width - 2 * PADDING;
      const columns = Math.floor(room / column);
      if (columns < 3 || (frame?.inlined ?? false) !== slanted) continue;
      const caption = fit(frame ? captionsOf(frame) : [box.caption], columns);
      if (columns < 4 && caption.endsWith("…")) continue;
      const baseline = this.scene.topOf(box.row) + BOX_HEIGHT / 2 + 3.5;
      const ink = this.inkOf(box);
      context.fillStyle = this.palette.colors[ink];
      context.fillText(caption, box.x + PADDING, baseline, room);
      const aside = box.aside ?? (frame ? asideOf(frame) : "");
      if (!aside || caption.length + 2 + aside.length > columns) continue;
      context.globalAlpha = ink === "on-light" || ink === "ink" ? 0.75 : 1;
      context.fillText(aside, box.x + PADDING + context.measureText(caption).width + 1.5 * column, baseline);
      context.globalAlpha = 1;
    }
  }

  private isInSight({ row }: Box): boolean {
    return this.scene.topOf(row) > -BOX_HEIGHT && this.scene.topOf(row) < this.scene.height;
  }

  private isMatch({ frame }: Box): boolean {
    return this.scene.searching && frame?.match === true;
  }

  private isMuted({ pale = false, tone }: Box): boolean {
    return pale || this.scene.searching || tone === "noise";
  }

  private fillOf(box: Box): string | CanvasPattern {
    const { colors } = this.palette;
    if (this.isMatch(box)) return colors.accent;
    if (this.isMuted(box)) return colors.mute;
    if (box.tone) return this.palette.fill(box.tone);
    if (!box.frame) return colors.mute;
    if (box.frame.kind === "runnable" || box.frame.kind === "blocked")
      return this.palette.ofWait(this.context, box.frame.kind);
    return box.frame.kind === "marker" ? this.stripes : this.palette.fill(styleOfFrame(box.frame));
  }

  private inkOf(box: Box): ColorName {
    const { frame } = box;
    if (this.isMatch(box)) return "on-accent";
    if (this.isMuted(box)) return "ink";
    if (box.tone) return "on-light";
    if (!frame || isRemark(frame.kind)) return "ink";
    return !frame.inlined && (frame.kind === "kernel" || frame.kind === "process") ? "on-dark" : "on-light";
  }

  private trace({ x, width, row }: Box): void {
    this.context.beginPath();
    this.context.roundRect(
      x,
      this.scene.topOf(row),
      Math.max(1, width - 1),
      BOX_HEIGHT - 1,
      width > ROUNDED_FROM ? 2.5 : 0,
    );
  }
}

export function drawBoxes(context: CanvasRenderingContext2D, palette: Palette, scene: Scene): void {
  const painter = new Painter(context, palette, scene);
  painter.fillBoxes();
  painter.markWaiting();
  painter.outlineOneSided();
  if (scene.searching) painter.markHiddenMatches();
  if (scene.outlined) painter.outline(scene.outlined);
  painter.writeCaptions(false);
  painter.writeCaptions(true);
}
