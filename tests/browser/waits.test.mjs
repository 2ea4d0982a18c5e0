// Waits in the viewer, on the run of tests/cli/waiting.py.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import {
  addressHas,
  MS,
  open,
  press,
  rowsOf,
  runCopiedCommand,
  serve,
  settled,
  shows,
  TABLE,
  weightOf,
  writeProfiles,
} from "./viewer_harness.mjs";

writeProfiles("waits", "deadlock", "reused", "benchmarks");

const trackOf = (page, tid) =>
  page.locator(".tracks [role=row]", { has: page.locator(`.thread-label .id:text-is("${tid}")`) });

/** The point of a thread's band at a time of the whole run, which lasts a second. */
async function bandAt(page, tid, milliseconds) {
  await settled(page);
  const { x, y, width, height } = await trackOf(page, tid).locator(".states canvas").boundingBox();
  return [x + (width * milliseconds) / 1000, y + height - 3];
}

describe("waits", () => {
  let server;
  before(async () => (server = await serve(["waits.wick"])));

  test("a wait can be pointed at, selected and followed to its waker and back", async (t) => {
    const page = await open(t, server, "#v=1&timelineHeight=200");
    await settled(page);
    const colors = await trackOf(page, 10)
      .locator(".states canvas")
      .evaluate((canvas) =>
        [50, 200, 750, 820].map((at) =>
          canvas
            .getContext("2d")
            .getImageData((canvas.width * at) / 1000, canvas.height - 3, 1, 1)
            .data.join(),
        ),
      );
    assert.equal(new Set([...colors, "0,0,0,0"]).size, 5);

    await page.mouse.move(...(await bandAt(page, 10, 500)));
    await shows(page, ".tooltip", /Blocked: lock.*200 ms.*table_lock.*holder \(11\).*hold ← work/s);
    await page.locator('.wakes .hovered [data-waker="11"]').waitFor({ state: "attached" });
    await page.mouse.click(...(await bandAt(page, 10, 500)));
    await shows(page, '.details [aria-label="Stack"]', "take");
    await shows(page, '.details [aria-label="Waker’s stack"]', "hold");
    await press(page, "[");
    await shows(page, ".details h2", "Blocked: disk");
    await press(page, "[");
    await shows(page, ".notice", "[interrupt] woke it");
    await press(page, "]");
    await shows(page, ".details h2", "Blocked: lock");

    await page.getByRole("button", { name: "Critical path" }).click();
    await page.locator('.critical[data-legs="1"]').waitFor({ state: "attached" });
    assert.deepEqual(await rowsOf(page, ".tracks [role=row]"), [["holder", 200 * MS]]);
    assert.equal((await runCopiedCommand(page)).total, await weightOf(page, ".total"));
  });

  test("the table sets idle pools aside, agrees with the report and leads to the stacks", async (t) => {
    const page = await open(t, server, "#v=1&view=waits&callersHeight=100&processName=app");
    assert.deepEqual((await rowsOf(page, TABLE))[0], ["load", 550 * MS]);
    await shows(page, ".crumb", "20 idle pool threads");
    await page.getByRole("button", { name: /Remove set aside/ }).click();
    const { rows } = await runCopiedCommand(page);
    assert.equal(rows[0].name, "next_job");
    assert.deepEqual(
      (await rowsOf(page, TABLE)).slice(0, 3),
      rows.slice(0, 3).map(({ name, self }) => [name, self]),
    );

    await page.getByRole("button", { name: "Lock", exact: true }).click();
    await shows(page, TABLE, /table_lock/);
    await page.locator('section[aria-label="Wakers"] canvas').waitFor();
    await page.locator(TABLE).getByRole("button", { name: "200 ms" }).click();
    await shows(page, ".details h2", "Blocked: lock");
    await page.locator(TABLE).getByText("table_lock").dblclick();
    await addressHas(page, /pid=10&.*lock=table_lock/);
    assert.doesNotMatch(page.url(), /processName/); // other processes of that name have their own locks
    assert.equal(await weightOf(page, ".total"), 250 * MS);
  });

  test("a deadlock has hardly any CPU time, so it opens on wall time, with a warning that names its locks", async (t) => {
    const page = await open(t, await serve(["deadlock.wick"]));
    assert.equal(await weightOf(page, ".total"), 1000 * MS);
    assert.equal((await runCopiedCommand(page)).measure, "wall");
    await page.locator(".trust.warns", { hasText: "deadlock" }).click();
    await shows(page, ".remarks", /Deadlock: app \(10\).*ledger.*holder \(11\).*accounts/);
  });
});

test("threads of two processes with one tid have their own bands and waits", async (t) => {
  const page = await open(t, await serve(["reused.wick"]), "#v=1&group=thread&timelineHeight=200");
  await settled(page);
  const bandOf = (name) => page.locator(".tracks [role=row]", { hasText: name }).locator(".states canvas");
  const painted = (canvas) =>
    [0.2, 0.8].map((x) => canvas.getContext("2d").getImageData(canvas.width * x, canvas.height - 3, 1, 1).data[3] > 0);
  assert.deepEqual(await bandOf("early").evaluate(painted), [true, false]);
  assert.deepEqual(await bandOf("late").evaluate(painted), [false, true]);
  const { x, y, width, height } = await bandOf("late").boundingBox();
  await page.mouse.click(x + 0.8 * width, y + height - 3);
  await shows(page, ".details h2", "Blocked: network or pipe");
  assert.ok(Math.abs((await page.locator(".wakes .selected rect").boundingBox()).y - y) < height / 2);
});

test("the tracks of a critical path keep to the chosen benchmark", async (t) => {
  const page = await open(t, await serve(["benchmarks.wick"]), "#v=1&measure=wall&path=1&tid=10&benchmark=a");
  assert.equal(await weightOf(page, ".total"), 100 * MS);
  assert.deepEqual((await rowsOf(page, ".tracks [role=row]"))[0], ["app", 100 * MS]);
});
