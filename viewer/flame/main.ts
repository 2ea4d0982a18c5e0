// Replaces the still picture of a flame graph with a page that fills the window.

import { readGraph } from "./data";
import { svg } from "./dom";
import { Page } from "./page";

const root = document.currentScript?.closest("svg");
const data = root?.querySelector("graph");
if (root && data) {
  const page = new Page(readGraph(data));
  root.querySelector("#picture")?.remove();
  root.append(svg("foreignObject", { width: "100%", height: "100%" }, page.element));
  root.removeAttribute("viewBox");
  root.classList.add("live");
  page.start();
}
