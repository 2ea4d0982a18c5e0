// The interactive page: puts the parts together, and turns clicks and keys into views.

import { readPlace, stepsTaken, writePlace } from "./address";
import { Canvas, captionOf } from "./canvas";
import type { Graph } from "./data";
import { html, swatch } from "./dom";
import { amount, count, percent } from "../shared/format";
import { weightOf, type Span } from "./layout";
import { SearchBox } from "./search_box";
import { Tooltip } from "./tooltip";

const HINT = "Click a frame to zoom · Esc resets · / searches";

export class Page {
  readonly element: HTMLElement;
  private readonly canvas: Canvas;
  private readonly tooltip: Tooltip;
  private readonly searchBox: SearchBox;
  private readonly back = html("button", { id: "back" }, "← Back");
  private readonly reset = html("button", { id: "reset" }, "Reset zoom");
  private readonly deeper = html("button", { id: "deeper", hidden: "" });
  private readonly position = html("span", { id: "position" });
  private readonly whole: Span;
  private view: Span;

  constructor(private readonly graph: Graph) {
    this.view = this.whole = { first: graph.root, last: graph.root };
    this.canvas = new Canvas(graph);
    this.tooltip = new Tooltip(graph);
    this.searchBox = new SearchBox(
      graph,
      () => this.changeSearch(),
      (box) => this.zoom({ first: box, last: box }),
    );
    const about = html(
      "div",
      { class: "about" },
      html("h1", { title: graph.heading }, graph.heading),
      html("p", { id: "summary" }, graph.summary),
    );
    this.element = html(
      "div",
      { class: graph.inverted ? "page inverted" : "page" },
      html("header", {}, about, this.searchBox.field),
      html("ul", { class: "notes" }, ...graph.notes.map((note) => html("li", {}, note))),
      html("nav", {}, this.back, this.reset, this.position, this.searchBox.result, this.deeper),
      this.canvas.element,
      html("footer", {}, ...graph.legend.map((key) => html("span", {}, swatch(key.style), key.text))),
      this.tooltip.element,
    );
  }

  /** To be called once the element is in the document. */
  start(): void {
    const area = this.canvas.element;
    area.addEventListener("click", (event) => {
      const tile = this.canvas.tileAt(event.target);
      if (tile) this.zoom({ first: tile.first, last: tile.last });
    });
    area.addEventListener("pointermove", (event) => {
      const tile = this.canvas.tileAt(event.target);
      if (tile) this.tooltip.show(tile, this.view, event.clientX, event.clientY);
      else this.tooltip.hide();
    });
    area.addEventListener("pointerleave", () => this.tooltip.hide());
    area.addEventListener("scroll", () => this.updateDeeper());
    this.back.addEventListener("click", () => history.back());
    this.reset.addEventListener("click", () => this.zoom(this.whole));
    this.deeper.addEventListener("click", () => this.canvas.scrollDeeper());
    window.addEventListener("keydown", (event) => this.onKey(event));
    window.addEventListener("popstate", () => this.followAddress());
    document.addEventListener("copy", (event) => this.copyName(event));
    this.canvas.resize();
    this.followAddress();
    area.focus({ preventScroll: true });
    new ResizeObserver(() => {
      this.canvas.resize();
      this.updateDeeper();
    }).observe(this.element);
  }

  private onKey(event: KeyboardEvent): void {
    const { input } = this.searchBox;
    const isTyping = event.target === input;
    if (event.key === "Escape") {
      // One press undoes one thing: the search that is being typed, then the zoom, then any other search.
      if (this.view.first !== this.graph.root && !(isTyping && input.value)) {
        this.zoom(this.whole);
      } else {
        input.value = "";
        this.changeSearch();
      }
      input.blur();
    } else if ((event.key === "/" && !isTyping) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
      input.focus();
      input.select();
    } else {
      return;
    }
    event.preventDefault();
  }

  private copyName(event: ClipboardEvent): void {
    const { name } = this.tooltip;
    if (name === undefined || event.target === this.searchBox.input || getSelection()?.toString()) return;
    event.clipboardData?.setData("text/plain", name);
    event.preventDefault();
  }

  private followAddress(): void {
    const place = readPlace(this.graph);
    this.searchBox.input.value = place.search;
    this.searchBox.ignoresCase = place.ignoreCase;
    this.runSearch();
    this.show(place.view);
  }

  private savePlace(view: Span, isNewStep: boolean): void {
    writePlace({ view, search: this.searchBox.input.value, ignoreCase: this.searchBox.ignoresCase }, isNewStep);
  }

  private runSearch(): void {
    this.searchBox.run();
    this.searchBox.report(this.view);
    this.canvas.highlight(this.searchBox.search);
  }

  private changeSearch(): void {
    this.runSearch();
    this.savePlace(this.view, false);
  }

  private zoom(view: Span): void {
    if (view.first === this.view.first && view.last === this.view.last) return;
    this.savePlace(view, true);
    this.show(view);
  }

  private show(view: Span): void {
    const { graph } = this;
    this.view = view;
    this.back.disabled = stepsTaken() === 0;
    this.reset.disabled = view.first === graph.root;
    if (view.first === graph.root) {
      this.position.replaceChildren(HINT);
    } else {
      const name = view.first === view.last ? captionOf(view.first.label).slice(0, 300) : "narrow frames";
      const size = `${amount(graph, weightOf(view))}, ${percent(weightOf(view) / graph.root.total)} in `;
      this.position.replaceChildren(size, html("code", {}, name));
    }
    this.tooltip.hide();
    this.searchBox.report(view);
    this.canvas.show(view);
    this.updateDeeper();
  }

  private updateDeeper(): void {
    const rows = this.canvas.rowsBeyond;
    this.deeper.hidden = rows === 0;
    const arrow = this.graph.inverted ? "↓" : "↑";
    this.deeper.textContent = `${arrow} ${count(rows)} more ${rows === 1 ? "row" : "rows"}`;
  }
}
