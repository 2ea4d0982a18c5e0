// The search field, and the line that gives the matched share.

import type { Box, Graph } from "./data";
import { html } from "./dom";
import { amount, count, percent } from "../shared/format";
import { weightOf, type Span } from "./layout";
import { Search, type Bounds } from "./search";

function describeShare({ least, most }: Bounds, whole: number): string {
  const [low, high] = [percent(least / whole), percent(most / whole)];
  return low === high ? low : `${low} to ${high}`;
}

export class SearchBox {
  readonly input = html("input", {
    id: "search",
    type: "search",
    placeholder: "Search (regular expression)",
    "aria-label": "Search",
    spellcheck: "false",
    autocomplete: "off",
  });
  private readonly caseButton = html("button", { title: "Match case", "aria-pressed": "true" }, "Aa");
  readonly field = html("div", { class: "field" }, this.input, this.caseButton);
  readonly result = html("output", { id: "matched" });
  search: Search | null = null;
  private nextMatch = 0;

  constructor(
    private readonly graph: Graph,
    onChange: () => void,
    onVisit: (box: Box) => void,
  ) {
    this.input.addEventListener("input", onChange);
    this.caseButton.addEventListener("click", () => {
      this.ignoresCase = !this.ignoresCase;
      onChange();
    });
    this.input.addEventListener("keydown", (event) => {
      const matches = this.search?.outermost ?? [];
      const box = event.key === "Enter" && event.shiftKey ? matches[this.nextMatch++ % matches.length] : undefined;
      if (box) onVisit(box);
    });
  }

  get ignoresCase(): boolean {
    return this.caseButton.getAttribute("aria-pressed") === "false";
  }

  set ignoresCase(value: boolean) {
    this.caseButton.setAttribute("aria-pressed", String(!value));
  }

  /** Searches for what the field holds now. */
  run(): void {
    this.search = this.input.value ? new Search(this.graph, this.input.value, this.ignoresCase) : null;
    this.nextMatch = 0;
  }

  report(view: Span): void {
    const { graph, search } = this;
    this.result.replaceChildren();
    this.result.title = "";
    if (!search) return;

    const matched = search.weightIn({ first: graph.root, last: graph.root });
    const details: string[] = [];
    if (matched.most - matched.least > matched.most * 1e-9)
      this.result.title = "A range, because the smallest frames were left out of this file.";
    else if (matched.most > 0) details.push(amount(graph, matched.least));
    details.push(`${count(search.names.length)} ${search.names.length === 1 ? "name" : "names"}`);
    if (view.first !== graph.root) details.push(`${describeShare(search.weightIn(view), weightOf(view))} of view`);
    if (search.isLiteral) details.push("not a regular expression, so taken as plain text");
    const verdict = html("b", {}, `Matched ${describeShare(matched, graph.root.total)}`);
    this.result.append(verdict, ` · ${details.join(" · ")}`);
  }
}
