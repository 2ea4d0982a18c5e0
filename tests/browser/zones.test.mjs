// The tracks of zones and frames, and the Zones view, in Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addressHas,
  MS,
  open,
  press,
  report,
  rowsOf,
  runCopiedCommand,
  serve,
  settled,
  shows,
  weightOf,
  writeProfiles,
} from "./viewer_harness.mjs";

/** Moves the pointer to a share of a track's width, `y` pixels below its top. */
async function pointAt(page, selector, share, y) {
  await settled(page);
  const box = await page.locator(selector).first().boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + y);
}

async function clickAt(page, selector, share, y) {
  await pointAt(page, selector, share, y);
  await page.mouse.down();
  await page.mouse.up();
}

test("zones lead from the timeline and from their histogram to one occurrence", async (t) => {
  writeProfiles("game");
  const page = await open(t, await serve(["game.wick"]), `#v=1&window=${1900 * MS}..${2000 * MS}`);

  await pointAt(page, ".plot.zones", 0.2, 20);
  await shows(page, ".tooltip", "<b>frame</b> 20");
  await shows(page, ".tooltip", "game.c:3");
  await clickAt(page, ".plot.zones", 0.2, 20);
  await addressHas(page, /range=1904000000\.\.1936000000/);
  assert.equal(await weightOf(page, ".total"), 2 * MS);
  await clickAt(page, ".plot.curve", 0.7, 20);
  await addressHas(page, /range=1900000000\.\.2000000000/);
  await pointAt(page, "[data-track^=l]", 0.2, 8);
  await shows(page, ".tooltip", "app waits: assets");

  // Merged zones say so, and come apart down to nanoseconds.
  await page.evaluate(() => (location.hash = "#v=1&window=0..1000000"));
  await pointAt(page, ".plot.zones[data-line='1']", 0.005, 16);
  await shows(page, ".tooltip", "zones, merged");
  await page.evaluate(() => (location.hash = "#v=1&window=70..170"));
  await pointAt(page, ".plot.zones[data-line='1']", 0.5, 16);
  await shows(page, ".tooltip", "40 ns");

  await page.getByRole("tab", { name: "Zones" }).click();
  const expected = report("game.wick", "--by", "zone");
  assert.deepEqual(
    await rowsOf(page, ".zone-table [role=rowgroup] [role=row]"),
    expected.rows.map(({ name, self }) => [name, self]),
  );
  assert.deepEqual((await runCopiedCommand(page)).rows, expected.rows);

  await page.locator(".zone-table [role=row]", { hasText: "draw" }).click();
  await shows(page, ".occurrences", "100 occurrences");
  await page.locator(".histogram").focus();
  await press(page, "ArrowLeft");
  await shows(page, ".occurrences", "3 occurrences from");
  await page.locator(".occurrences [role=rowgroup] [role=row]").nth(1).click();
  await addressHas(page, /zoneMark=z1:1:3904000000&window=3888000000\.\.3952000000/);

  await page.getByRole("button", { name: "Why slow" }).click();
  await shows(page, ".verdict", "They are blocked 30.0 ms longer (lock mutex)");
  await page.getByRole("region", { name: "Occurrences" }).getByRole("button", { name: "Source" }).click();
  await shows(page, ".zone-source [aria-selected=true]", 'WICK_ZONE("draw");');
  await page.getByRole("button", { name: "Look inside" }).click();
  await shows(page, ".crumb", "draw");
  assert.equal(await weightOf(page, ".total"), 200 * MS);

  const narrowed = await open(t, await serve(["game.wick", "--zone", "frame#30"]));
  await shows(narrowed, ".crumb", "frame#30");
  assert.equal(await weightOf(narrowed, ".total"), 26 * MS);

  // A name would keep its other threads beside the occurrence's own.
  await narrowed.evaluate(() => (location.hash = "#v=1&view=zones&threadName=app"));
  await shows(narrowed, ".crumb", "threads");
  await narrowed.locator(".occurrences [role=rowgroup] [role=row]").first().click();
  await press(narrowed, "Enter");
  await addressHas(narrowed, /tid=10/);
  assert.doesNotMatch(narrowed.url(), /threadName/);
  assert.match(narrowed.url(), /pid=10/); // another process may have that tid
});
