// The card that describes the box under the pointer.

import { captionOf } from "./canvas";
import type { Box, Graph, Label } from "./data";
import { html, swatch } from "./dom";
import { amount, bareAmount, count, difference, outcome, percent, type Sides } from "../shared/format";
import { styleOf, weightOf, type Span, type Tile } from "./layout";

const LONGEST_PART = 400; // characters

function clip(text: string): string {
  return text.length > LONGEST_PART ? `${text.slice(0, LONGEST_PART)}…` : text;
}

/** The name, with its own part standing out from its namespaces. */
function nameOf(label: Label): (string | Node)[] {
  const { text, tail } = label.name;
  return [clip(text.slice(0, text.length - tail.length)), html("b", {}, captionOf(label, clip(tail)))];
}

const KINDS: Record<string, string | undefined> = {
  process: "process",
  program: "program",
  library: "library",
  jit: "JIT or interpreted code",
  kernel: "kernel",
  blocked: "The thread was off the CPU until something woke it.",
  runnable: "The thread could have run, but had no CPU.",
  omitted: "Frames too small to keep in this file; wick flame --focus shows a part in full.",
};

const MARKERS: Record<string, string | undefined> = {
  "[cut]": "Stacks whose outermost frames are missing; wick info says why.",
  "[kernel, not sampled]": "CPU time in the kernel, which this recording was not allowed to sample.",
  "[too short to sample]": "CPU time of work that ended before a sample was due.",
  "[running, not sampled]": "Time on a CPU that no sample accounts for.",
  "[state unknown]": "The recorder missed the scheduler’s events here.",
  "[lost]": "Samples that came faster than they could be recorded.",
};

function describe(label: Label): string {
  const kind = label.kind === "marker" ? MARKERS[label.name.text] : KINDS[label.kind];
  const recursion = label.repeats > 1 && `${count(label.repeats)} nested calls in one box`;
  return [kind, label.module, label.inlined && "inlined into its caller", recursion].filter(Boolean).join(" · ");
}

function changeRows(graph: Graph, { change, label }: Box): Node[] {
  if (!change) return [];
  const row = (heading: string, sides: Sides): Node => {
    const weights = `${bareAmount(graph, sides.before)} → ${amount(graph, sides.after)}`;
    const cells = [weights, difference(graph, sides), outcome(sides)];
    return html("tr", {}, html("th", {}, `${heading} `), ...cells.map((cell) => html("td", {}, `${cell} `)));
  };
  const hasSelf = !graph.inverted && label.repeats === 1 && change.self.before + change.self.after > 0;
  const verdict = change.tone === "noise" ? "Within the noise" : "More than noise";
  return [
    row(graph.inverted ? "Self" : "Total", change.total),
    ...(hasSelf ? [row("Self", change.self)] : []),
    html("tr", {}, html("th", { colspan: 4 }, verdict)),
  ];
}

export class Tooltip {
  readonly element = html("div", { class: "tooltip", role: "tooltip", hidden: "" });
  private tile: Tile | undefined;

  constructor(private readonly graph: Graph) {}

  /** The whole name of the box that is described. */
  get name(): string | undefined {
    return this.tile?.role === "crowd" ? undefined : this.tile?.first.label.name.text;
  }

  hide(): void {
    this.tile = undefined;
    this.element.hidden = true;
  }

  show(tile: Tile, view: Span, x: number, y: number): void {
    if (tile !== this.tile) this.element.replaceChildren(...this.content(tile, view));
    this.tile = tile;
    this.element.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.element;
    this.element.style.left = `${Math.max(8, Math.min(x + 14, window.innerWidth - width - 8))}px`;
    this.element.style.top = `${y + 20 + height > window.innerHeight ? Math.max(8, y - height - 14) : y + 20}px`;
  }

  private content(tile: Tile, view: Span): Node[] {
    const { graph } = this;
    const box = tile.first;
    const isCrowd = tile.count > 1;
    const name = isCrowd ? [html("b", {}, `${count(tile.count)} frames too narrow to draw`)] : nameOf(box.label);
    const about = isCrowd ? "Click to zoom in." : box === graph.root ? "" : describe(box.label);

    const row = (heading: string, weight: number): Node => {
      const cells = [amount(graph, weight), percent(weight / graph.root.total)];
      if (view.first !== graph.root && tile.role !== "caller")
        cells.push(`${percent(weight / weightOf(view))} of view`);
      return html("tr", {}, html("th", {}, `${heading} `), ...cells.map((cell) => html("td", {}, `${cell} `)));
    };
    // In an inverted graph a box's width is self weight, of the function in the first row.
    const rows = graph.inverted
      ? [row(box.depth === 0 ? "Total" : box.depth === 1 ? "Self" : "By this path", weightOf(tile))]
      : [row("Total", weightOf(tile))];
    if (!graph.inverted && !isCrowd && box.label.kind !== "omitted") rows.push(row("Self", box.self));
    if (!isCrowd && box.waiting > 0) rows.push(row("Waiting", box.waiting));
    return [
      html("div", { class: "name" }, ...name),
      html("div", { class: "about" }, ...(about ? [swatch(isCrowd ? "omitted" : styleOf(box)), about] : [])),
      html("table", {}, ...(box.change && !isCrowd ? changeRows(graph, box) : rows)),
    ];
  }
}
