// Which boxes match a search, and how much weight their stacks have.

import { at, FIRST_FRAME_NAME, type Box, type Graph, type Name } from "./data";
import { weightOf, type Span } from "./layout";

/** The two differ only where frames that were left out of the file leave doubt. */
export interface Bounds {
  readonly least: number;
  readonly most: number;
}

export class Search {
  /** The text is not a regular expression, and is looked for as it stands. */
  readonly isLiteral: boolean;
  readonly names: Name[];
  /** The matching boxes that no matching box calls, largest first. */
  readonly outermost: Box[] = [];
  private readonly nameMatches: boolean[];
  /** By box id: how many earlier boxes match. */
  private readonly matchesBefore: number[] = [0];

  constructor(
    private readonly graph: Graph,
    text: string,
    ignoreCase: boolean,
  ) {
    const flags = ignoreCase ? "i" : "";
    let pattern: RegExp;
    try {
      pattern = new RegExp(text, flags);
      this.isLiteral = false;
    } catch {
      pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
      this.isLiteral = true;
    }
    this.nameMatches = graph.names.map((name, id) => id >= FIRST_FRAME_NAME && pattern.test(name.text));
    this.names = graph.names.filter((_, id) => this.nameMatches[id]);

    let covered = 0;
    for (const box of graph.boxes) {
      this.matchesBefore.push(at(this.matchesBefore, box.id) + Number(this.matches(box)));
      if (box.id < covered || !this.matches(box)) continue;
      this.outermost.push(box);
      covered = box.end;
    }
    this.outermost.sort((a, b) => b.total - a.total);
  }

  matches(box: Box): boolean {
    return at(this.nameMatches, box.label.nameId);
  }

  /** Whether a box of the span, or one that they call, matches. */
  matchesWithin(span: Span): boolean {
    return at(this.matchesBefore, span.last.end) > at(this.matchesBefore, span.first.id);
  }

  /** The weight of the span's stacks that hold a match. Each stack counts once. */
  weightIn(span: Span): Bounds {
    for (let caller = span.first.parent; caller; caller = caller.parent)
      if (this.matches(caller)) return { least: weightOf(span), most: weightOf(span) };

    let [found, unknown] = [0, 0];
    for (let id = span.first.id; id < span.last.end; ) {
      const box = at(this.graph.boxes, id);
      if (this.matches(box)) found += box.total;
      else if (box.label.kind === "omitted") unknown += box.total;
      id = this.matches(box) ? box.end : id + 1;
    }
    if (unknown === 0) return { least: found, most: found };

    // Each name's true total is known: together they have at least the largest, and at most the sum.
    const sum = this.names.reduce((weight, name) => weight + name.total, this.graph.unnamed);
    const largest = this.names.reduce((weight, name) => Math.max(weight, name.total), 0);
    const least = span.first === this.graph.root ? Math.max(found, largest) : found;
    return { least, most: Math.max(least, Math.min(found + unknown, sum)) };
  }
}
