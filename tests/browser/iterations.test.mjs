// The plot of a benchmark's iterations, in Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addressHas,
  exportAs,
  MS,
  open,
  press,
  runCopiedCommand,
  serve,
  shows,
  weightOf,
  writeProfiles,
  writeText,
} from "./viewer_harness.mjs";

// Another harness's trace: iteration N lasts N ms.
const PHASES = ["first", "warmup", "actual", "actual", "actual"];
const traceEvents = PHASES.map((name, place) => ({
  ph: "X",
  name,
  pid: 1,
  tid: 1,
  ts: 1e4 * place,
  dur: 1e3 * (place + 1),
}));

test("a benchmark opens on its actual phase, and a bar leads to one iteration", async (t) => {
  writeText("phases.json", JSON.stringify({ traceEvents }));
  exportAs("phases.wick", "phases.json");
  const page = await open(t, await serve(["phases.wick"]));
  const total = () => weightOf(page, ".breadcrumbs .total");
  await shows(page, ".crumb", "actual");
  assert.equal(await total(), 12 * MS);

  const bar = { position: { x: 3.5 * 36, y: 60 } };
  await page.locator(".iteration-bars").hover(bar);
  await shows(page, ".tooltip", "actual 2");
  await page.locator(".iteration-bars").click(bar);
  await addressHas(page, /zone=actual%232/);
  assert.equal(await total(), 4 * MS);
  await press(page, "ArrowLeft", "ArrowLeft");
  await addressHas(page, /zone=warmup%231/);
  assert.equal(await total(), 2 * MS);

  await page.getByLabel("Phase", { exact: true }).selectOption("all");
  await addressHas(page, /phase=all/);
  assert.equal(await total(), 15 * MS);
  assert.equal((await runCopiedCommand(page)).total, 15 * MS);
});

test("an iteration that counts within a benchmark goes when the benchmark does", async (t) => {
  const zone = (name, start, length) => ({ ph: "X", name, pid: 1, tid: 1, ts: 1e3 * start, dur: 1e3 * length });
  const two = [zone("benchmark a", 0, 9), zone("actual", 1, 1), zone("benchmark b", 10, 9), zone("actual", 11, 2)];
  writeText("two.json", JSON.stringify({ traceEvents: two }));
  const page = await open(t, await serve(["two.json"]), "#v=1&benchmark=b&zone=actual%231");
  assert.equal(await weightOf(page, ".breadcrumbs .total"), 2 * MS);
  await press(page, "Escape");
  assert.equal(await weightOf(page, ".breadcrumbs .total"), 3 * MS);
});

test("without an actual iteration, the others set the scale", async (t) => {
  writeProfiles("stopped");
  const page = await open(t, await serve(["stopped.wick"]), "#v=1&benchmark=b&phase=all");
  assert.match(await page.locator(".iteration-scale").innerText(), /^5.00 ms/);
});
