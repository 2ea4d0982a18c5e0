// The viewer's Memory view, on a recording of known allocations.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  local,
  open,
  rowsOf,
  run,
  runCopiedCommand,
  runWick,
  serve,
  settled,
  shows,
  weightOf,
} from "./viewer_harness.mjs";

const TOTAL = ".total[data-weight]";

test("the heap over time leads to a moment's stacks, to sizes and to leaks", async (t) => {
  run("gcc", ["-O1", "-g", "-w", "-pthread", local("../programs/heap.c"), "-o", "heap"]);
  runWick("record", "--heap", "-o", "heap.wick", "--", "./heap", "server", "100000");
  const page = await open(t, await serve(["heap.wick"]), "#view=memory");
  await shows(page, ".heap-legend", "grow");
  await shows(page, ".heap-legend p", "At the chart’s peak");
  await shows(page, ".heap-legend p", "5.09 MiB");
  await shows(page, ".heap-choices", "highest moment");
  assert.equal(await weightOf(page, TOTAL), 5_334_011);

  // Wherever it falls among the requests, a moment has the first block and not the peak's.
  const area = page.locator(".heap-area");
  const { width } = await area.boundingBox();
  await area.click({ position: { x: width * 0.5, y: 20 } });
  await shows(page, ".heap-choices", "Held at");
  await shows(page, ".heap-legend p", "At the chosen moment");
  const held = await weightOf(page, TOTAL);
  assert.ok(held >= 5_000_000 && held <= 5_334_011, String(held));
  assert.match(page.url(), /moment=/);
  assert.equal((await runCopiedCommand(page)).total, held);

  // A chart that has left the moment has no figure for it.
  await page.evaluate(() => (location.hash += "&window=0..1000"));
  await shows(page, ".heap-legend p", "At the chart’s peak");
  await page.goBack();

  await page.getByRole("button", { name: "Leaks" }).click();
  assert.deepEqual(await rowsOf(page, ".holders [role=rowgroup] [role=row]"), [
    ["grow", 5_003_000],
    ["before_main", 1011],
  ]);
  await page.getByRole("button", { name: "Sizes" }).click();
  await settled(page);
  const sizes = await page.locator(".sizes [role=rowgroup] [role=row]").allInnerTexts();
  const words = sizes.map((row) => row.split(/\s+/).slice(0, 3).join(" "));
  assert.deepEqual([words[0], words.at(-1)], ["1 KiB 4", "8 MiB 1"]);
});

test("a sampled heap's figures are marked as estimates", async (t) => {
  const allocate = "x = [bytes(100_000) for _ in range(100)]";
  runWick("record", "--heap=sampled", "-o", "sampled.wick", "--", "python3", "-Sc", allocate);
  const page = await open(t, await serve(["sampled.wick"]), "#view=memory");
  await shows(page, ".heap-legend p", "about ");
  await shows(page, "[aria-label='Whole profile']", "about ");
});
