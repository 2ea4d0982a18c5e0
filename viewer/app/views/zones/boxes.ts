// Draws one row of zones, and finds the box under the pointer.

import type { Axis } from "../../timeline/axis";
import { duration, plural } from "../../ui/format";
import type { Palette } from "../../ui/palette";
import { ZoneFlag, type BoxRow, type ZoneBoxes, type ZoneKey } from "../../zones_api";

export const ROW_HEIGHT = 16;
const FONT_SIZE = 10.5;
const CHARACTER = FONT_SIZE * 0.61; // the font is of fixed width
const PADDING = 3;
const LEAST_STRIPED = 12; // pixels
const REACH = 2; // pixels from the pointer
const INEXACT = ZoneFlag.unfinished | ZoneFlag.misnested | ZoneFlag.cut;

export interface Box {
  start: number;
  length: number;
  covered: number;
  count: number;
  mixed: boolean;
  name: string;
  key: ZoneKey;
  colour: number;
  flags: number;
}

function boxAt({ names, keys }: ZoneBoxes, row: BoxRow, at: number): Box {
  const name = row.name[at] ?? 0;
  return {
    start: row.start[at] ?? 0,
    length: row.length[at] ?? 0,
    covered: row.covered[at] ?? 0,
    count: row.count[at] ?? 0,
    mixed: row.mixed[at] === 1,
    name: names[name] ?? "",
    key: keys[name] ?? "",
    colour: row.colour[at] ?? 0,
    flags: row.flags[at] ?? 0,
  };
}

/** The one that is nearest, if any is near. */
export function findBox(answer: ZoneBoxes, row: BoxRow, axis: Axis, x: number): Box | null {
  let [nearest, least] = [-1, REACH];
  row.start.forEach((start, at) => {
    const distance = Math.max(axis.xOf(start) - x, x - axis.xOf(start + (row.length[at] ?? 0)), 0);
    if (distance < least) [nearest, least] = [at, distance];
  });
  return nearest < 0 ? null : boxAt(answer, row, nearest);
}

function lockUseOf({ flags }: Box): string {
  return `${flags & ZoneFlag.lockWait ? "waits" : "holds"}${flags & ZoneFlag.lockShared ? ", shared" : ""}`;
}

function coloursOf(box: Box, row: BoxRow, palette: Palette): [fill: string, ink: string] {
  const { colors } = palette;
  if (row.thread !== null)
    return box.flags & ZoneFlag.lockWait ? [colors.lost, colors["on-accent"]] : [colors.good, colors["on-accent"]];
  if (box.mixed) return [colors.faint, colors.paper];
  if (!box.colour) return [palette.ofProcess(box.name), colors["on-light"]];
  const brightness = 0.299 * (box.colour >> 16) + 0.587 * ((box.colour >> 8) & 255) + 0.114 * (box.colour & 255);
  return [`#${box.colour.toString(16).padStart(6, "0")}`, brightness > 130 ? colors["on-light"] : colors["on-dark"]];
}

function labelOf(box: Box, row: BoxRow, width: number): string {
  const room = Math.floor((width - 2 * PADDING) / CHARACTER);
  const name = row.thread === null ? box.name : `${row.thread} ${lockUseOf(box)}`;
  const whole = `${name} ${box.flags & INEXACT ? "≥" : ""}${duration(box.length)}`;
  if (whole.length <= room) return whole;
  return name.length <= room ? name : room >= 4 ? `${name.slice(0, room - 1)}…` : "";
}

export interface Marks {
  /** Other zones are drawn faint. */
  name: ZoneKey | null;
  /** The start of the one to outline. */
  start: number | null;
}

/** A merged box is lower and striped, and is the paler the less of it its zones cover. */
export function drawRow(
  context: CanvasRenderingContext2D,
  palette: Palette,
  { answer, row, axis, top, marks }: { answer: ZoneBoxes; row: BoxRow; axis: Axis; top: number; marks: Marks },
): void {
  const ratio = devicePixelRatio;
  const edge = (time: number): number =>
    Math.round(Math.max(-9, Math.min(axis.xOf(time), axis.width + 9)) * ratio) / ratio;
  const [y, height] = [top + 1, ROW_HEIGHT - 1];
  const merged = new Path2D();
  // Setting a style parses it, which takes longer than drawing a box.
  let style: string | CanvasPattern = "";
  const paintWith = (next: typeof style): void => {
    if (next !== style) context.fillStyle = style = next;
  };
  context.font = `${FONT_SIZE}px ${palette.font}`;
  context.textBaseline = "middle";
  for (let at = 0; at < row.start.length; at++) {
    const start = row.start[at] ?? 0;
    if (start > axis.span[1]) break;
    if (start + (row.length[at] ?? 0) < axis.span[0]) continue;
    const box = boxAt(answer, row, at);
    const left = edge(start);
    const full = edge(start + box.length) - left;
    const width = Math.max(1, box.count === 1 && full > 3 ? full - 1 : full);
    const [fill, ink] = coloursOf(box, row, palette);
    const strength = marks.name === null || (marks.name === box.key && !box.mixed) ? 1 : 0.4;
    paintWith(fill);
    if (box.count > 1) {
      context.globalAlpha = strength * (0.45 + (0.55 * box.covered) / Math.max(box.length, 1));
      context.fillRect(left, y + 3, width, height - 6);
      if (width >= LEAST_STRIPED) merged.rect(left, y + 3, width, height - 6);
      continue;
    }
    context.globalAlpha = strength;
    context.fillRect(left, y, width, height);
    context.globalAlpha = 1;
    if (box.flags & INEXACT) {
      const torn = Math.min(width, 8);
      paintWith(palette.hatch(context, "paper", "lost"));
      context.fillRect(box.flags & ZoneFlag.cut ? left : left + width - torn, y, torn, height);
    }
    const from = Math.max(left, 0);
    const label = width < 4 * CHARACTER ? "" : labelOf(box, row, Math.min(left + width, axis.width) - from);
    if (label) {
      paintWith(strength < 1 ? palette.colors.ink : ink);
      context.fillText(label, from + PADDING, y + height / 2 + 0.5);
    }
    if (start === marks.start) {
      context.strokeStyle = palette.colors.accent;
      context.lineWidth = 2;
      context.strokeRect(left, y + 1, width, height - 2);
    }
  }
  context.globalAlpha = 0.6;
  context.fillStyle = palette.hatch(context, null, "paper");
  context.fill(merged);
  context.globalAlpha = 1;
}

export function titleOfBox(box: Box, row: BoxRow): string {
  if (box.count > 1) return `${plural(box.count, row.thread === null ? "zone" : "use")}, merged`;
  return row.thread === null ? box.name : `${row.thread} ${lockUseOf(box)}: ${box.name}`;
}
