// The viewer in Chromium, against wick report.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, describe, test } from "node:test";
import {
  addressHas,
  folder,
  interceptFirst,
  MS,
  open,
  press,
  report,
  rowsOf,
  run,
  runCopiedCommand,
  serve,
  settled,
  shows,
  start,
  stop,
  TABLE,
  weightOf,
  wick,
  writeProfiles,
  writeText,
} from "./viewer_harness.mjs";

writeProfiles("run", "paused", "crowd", "hostile", "compiled", "empty");

const TRACKS = ".track-list:not(.pinned) [role=row]";
const BOX_HEIGHT = 18;

const functionsOf = ({ rows }) => rows.map(({ name, self, total }) => [name, self, total]).sort();
const functionsShown = async (page) => (await rowsOf(page, TABLE)).sort();
const namesOf = async (page, selector) => (await rowsOf(page, selector)).map(([name]) => name);
const row = (page, name) =>
  page
    .locator(TABLE)
    .filter({ has: page.getByText(name, { exact: true }) })
    .first();
const track = (page, name) => page.locator(`${TRACKS} .label`).filter({ hasText: name }).first();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const tall = "#v=1&callersHeight=0&timelineHeight=0";

/** A point of the flame graph or the chart: a share of its width, in a row counted from the root. */
async function boxAt(page, share, depth) {
  await settled(page);
  const { x, y, width, height } = await page.locator(".boxes canvas").boundingBox();
  const offset = (depth + 0.5) * BOX_HEIGHT;
  return [x + share * width, (await page.locator(".upward").count()) ? y + height - offset : y + offset];
}

async function dragOver(page, from, to) {
  await settled(page);
  const { x, y, width } = await page.locator(".overview").boundingBox();
  await page.mouse.move(x + from * width, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 20, { steps: 5 });
  await page.mouse.up();
}

/** From where to where the overview has the accent's colour, as shares of its width. */
async function litSpans(page) {
  await settled(page);
  return page.locator(".overview canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, canvas.height - 2, canvas.width, 1);
    const lit = (x) => data.slice(4 * x, 4 * x + 3).join() === "124,58,237";
    const edges = [];
    for (let x = 0; x <= canvas.width; x++)
      if (lit(x) !== (x > 0 && lit(x - 1))) edges.push(Math.round((20 * x) / canvas.width) / 20);
    return edges;
  });
}

describe("a run with processes, threads and sources", () => {
  let server;
  before(async () => (server = await serve(["run.wick"])));

  test("the flame graph has the tree's figures, marks the timeline, and zooms", async (t) => {
    const page = await open(t, server);
    const tree = report("run.wick", "--tree", "--min-share", "0");
    const parse = tree.rows.find(({ name }) => name === "parse");
    assert.equal(await weightOf(page, ".total"), tree.total);
    await page.mouse.click(...(await boxAt(page, 0.1, 3)));
    await shows(page, ".details h2", "parse");
    assert.equal(await weightOf(page, ".figure[aria-label=Total]"), parse.total);
    assert.equal(await weightOf(page, ".figure[aria-label=Self]"), parse.self);
    assert.deepEqual(await litSpans(page), [0, 0.4]);

    await page.mouse.dblclick(...(await boxAt(page, 0.1, 3)));
    await shows(page, ".legend", "Zoomed to");
    await page.mouse.move(...(await boxAt(page, 0.24, 4)));
    await shows(page, ".tooltip", /fread.*libc\.so\.6.*100 ms/);
    await page.goBack();
    await shows(page, ".legend", "Double-click to zoom");

    await press(page, "i");
    await page.mouse.move(...(await boxAt(page, 0.1, 1)));
    await shows(page, ".tooltip", /compress.*400 ms/);
    await button(page, "A–Z").click();
    await page.mouse.move(...(await boxAt(page, 0.001, 1)));
    await shows(page, ".tooltip", "[lost]");
    await press(page, "i");
    await button(page, "By process").click();
    await page.mouse.move(...(await boxAt(page, 0.1, 1)));
    await shows(page, ".tooltip", "app (10)");
  });

  test("the call tree and the inverted tree equal the report's", async (t) => {
    const page = await open(t, server, `${tall}&view=tree`);
    await page.setViewportSize({ width: 1280, height: 1200 });
    assert.deepEqual((await namesOf(page, TABLE)).slice(0, 3), ["app", "main", "parse"]);
    await press(page, "End", "*", "Home", "*");
    const { rows } = report("run.wick", "--tree", "--min-share", "0");
    assert.deepEqual(
      await rowsOf(page, TABLE),
      rows.map(({ name, total, self }) => [name, total, self]),
    );
    await press(page, "ArrowLeft");
    assert.deepEqual(await namesOf(page, TABLE), ["app", "helper", "help"]);

    await press(page, "i");
    const tops = (await rowsOf(page, `${TABLE}[aria-level="1"]`)).map(([name, total]) => [name, total]);
    const inverted = await runCopiedCommand(page);
    assert.deepEqual(
      tops,
      inverted.rows.filter(({ depth }) => depth === 0).map(({ name, total }) => [name, total]),
    );
  });

  test("the function table equals the report, sorts, and shows callers", async (t) => {
    const page = await open(t, server, `${tall}&view=functions`);
    assert.deepEqual(await functionsShown(page), functionsOf(report("run.wick")));
    await button(page, "Total").click();
    assert.equal((await namesOf(page, TABLE))[0], "main");

    await row(page, "memmove").click();
    const callers = report("run.wick", "--callers", "memmove").rows.map(({ name, self }) => [name, self]);
    assert.deepEqual(await rowsOf(page, "[aria-label='Called from'] button"), callers);
    await page.getByRole("separator", { name: "callers" }).press("Enter");
    await settled(page);
    await page.locator("section[aria-label=Callers] canvas").dblclick({ position: { x: 20, y: 1.5 * BOX_HEIGHT } });
    await shows(page, ".details h2", "copy_rows");
  });

  test("a search says how much, when and from where, and steps through the calls", async (t) => {
    const page = await open(t, server);
    await press(page, "/");
    await page.keyboard.type("MemMove");
    assert.equal(await weightOf(page, ".figure[aria-label=Total]"), report("run.wick", "--focus", "memmove").total);
    assert.deepEqual(await litSpans(page), [0.4, 0.6, 0.9, 0.95]);
    assert.deepEqual(await rowsOf(page, "[aria-label='Called from'] button"), [
      ["copy_rows", 200 * MS],
      ["flush", 50 * MS],
    ]);
    await press(page, "Enter");
    await shows(page, ".figure[aria-label=Total]", "200 ms");
    await press(page, "Enter");
    await shows(page, ".figure[aria-label=Total]", "50.0 ms");
    await shows(page, ".all-calls", "250 ms");

    await button(page, "Regular expression").click();
    await page.getByLabel("Search functions").fill("(walk");
    await shows(page, ".search", "not a regular expression");
    await page.getByLabel("Search functions").fill("^(walk|help)$");
    await button(page, "Focus on matches").click();
    assert.equal(await weightOf(page, ".total"), 200 * MS);
  });

  test("a track can be added to a filter by name", async (t) => {
    const page = await open(t, server, "#v=1&group=thread&threadName=worker&timelineHeight=300");
    await track(page, "helper").click({ modifiers: ["Control"] });
    assert.equal(await weightOf(page, ".total"), (450 + 80) * MS);
    assert.equal(await page.locator(`${TRACKS}.left-out`, { hasText: "worker" }).count(), 0);
  });

  test("a drag and a click on a track drive the view, the command and the address", async (t) => {
    const page = await open(t, server, "#v=1&view=functions&callersHeight=0");
    await dragOver(page, 0.45, 0.92);
    await track(page, "worker").click();
    const shown = await functionsShown(page);
    assert.deepEqual(
      shown.map(([name]) => name),
      ["compress", "flush", "memmove", "work"],
    );
    assert.deepEqual(shown, functionsOf(await runCopiedCommand(page)));

    await page.reload();
    assert.deepEqual(await functionsShown(page), shown);
    await shows(page, ".crumb", "worker 11");
    await page.goBack();
    await page.goBack();
    await page.locator(".crumb").waitFor({ state: "detached" });
    assert.equal(await weightOf(page, ".total"), report("run.wick").total);
  });

  test("each transform gives what its command gives, and can be undone", async (t) => {
    const page = await open(t, server, `${tall}&view=functions`);
    const whole = await functionsShown(page);
    for (const [key, name] of [
      ["f", "memmove"],
      ["m", "parse"],
      ["d", "memmove"],
      ["c", "parse"],
      ["C", "fread"],
      ["n", "mix"],
    ]) {
      await row(page, name).click();
      await press(page, key);
      const shown = await functionsShown(page);
      assert.notDeepEqual(shown, whole, key);
      assert.deepEqual(shown, functionsOf(await runCopiedCommand(page)), key);
      await press(page, "u");
      await page.locator(".crumb").waitFor({ state: "detached" });
    }

    await press(page, "2");
    await row(page, "walk").click({ button: "right" });
    await page.getByRole("menuitem", { name: "Focus on this call only" }).click();
    await press(page, "M", "r");
    const { rows } = await runCopiedCommand(page);
    assert.deepEqual(
      rows.map(({ name }) => name),
      ["app", "main", "walk", "mix"],
    );
    assert.deepEqual(
      await rowsOf(page, TABLE),
      rows.map(({ name, total, self }) => [name, total, self]),
    );
    await button(page, "Remove collapse recursion").click();
    assert.deepEqual(await namesOf(page, TABLE), ["app", "main", "walk", "walk", "mix"]);
  });

  test("the keyboard leads from the flame graph to the hottest source line", async (t) => {
    const page = await open(t, server);
    await press(page, "ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight");
    await shows(page, ".tooltip", "copy_rows");
    await press(page, "ArrowLeft", "Enter");
    await shows(page, ".source [aria-selected=true]", "int line_200; // <b>200</b>");
    const line = report("run.wick", "--by", "line").rows.find((each) => each.line === 200);
    assert.deepEqual(await rowsOf(page, ".source [aria-selected=true]"), [["200", line.total, line.self]]);
    await press(page, "]");
    assert.deepEqual(await rowsOf(page, ".source [aria-selected=true]"), [["21", 100 * MS]]);
    await press(page, "?");
    await shows(page, "dialog", "Collapse recursion");
    await press(page, "Escape", "1");
    await shows(page, "[role=tab][aria-selected=true]", "Flame graph");
  });

  test("the stack chart shows a thread's calls in time order", async (t) => {
    const page = await open(t, server, "#v=1&view=chart&range=0..1000000000");
    await page.mouse.move(...(await boxAt(page, 0.1, 1)));
    await shows(page, ".tooltip", /parse.*Sampled400 ms/);
    await page.mouse.dblclick(...(await boxAt(page, 0.5, 2)));
    await shows(page, ".crumb", "400 – 600 ms");
    await track(page, "worker").click();
    await page.mouse.move(...(await boxAt(page, 0.75, 1)));
    await shows(page, ".tooltip", "compress");
  });

  test("tracks fold, pin, move, hide, zoom and regroup", async (t) => {
    const page = await open(t, server, "#v=1&timelineHeight=320");
    assert.deepEqual(await namesOf(page, TRACKS), ["app", "app", "worker", "2 nearly idle threads", "helper"]);
    await page.locator(".overview [data-lost]").waitFor();
    await track(page, "idle").click();
    await shows(page, TRACKS, "logger");
    await press(page, "Home", "ArrowLeft", "p", "End", "p");
    assert.deepEqual(await namesOf(page, ".pinned [role=row]"), ["app", "helper"]);
    await press(page, "Alt+ArrowUp");
    assert.deepEqual(await namesOf(page, ".pinned [role=row]"), ["helper", "app"]);
    await page.locator(".pinned .label").last().dragTo(page.locator(".pinned .label").first());
    await addressHas(page, /pin=p10&pin=p20/);
    await track(page, "helper").click({ button: "right" });
    await press(page, "h");
    assert.deepEqual(await namesOf(page, TRACKS), ["app"]);

    await page.mouse.move(0, 0);
    await press(page, "+", "d", "v", "m");
    await shows(page, ".crumb", "300 – 800 ms");
    await press(page, "0", "Escape");
    await button(page, "Select 300 – 800 ms").click();
    assert.equal(await weightOf(page, ".total"), report("run.wick", "--time", "300ms..800ms").total);
    await button(page, "CPUs").click();
    const cpus = report("run.wick", "--by", "cpu").rows.map(({ cpu, self }) => [`CPU ${cpu}`, self]);
    assert.deepEqual(await rowsOf(page, TRACKS), cpus.sort());
  });

  test("a CPU's track shows which process ran, under marks and losses", async (t) => {
    const page = await open(t, server, "#v=1&group=cpu");
    await settled(page);
    const canvas = (cpu) => page.locator(`${TRACKS} canvas`).nth(cpu);
    const colorAt = (cpu, share) =>
      canvas(cpu).evaluate(
        (on, x) =>
          on
            .getContext("2d")
            .getImageData(x * on.width, 1, 1, 1)
            .data.join(),
        share,
      );
    const pointAt = async (cpu, share) => {
      const { x, y, width } = await canvas(cpu).boundingBox();
      await page.mouse.move(x + share * width, y + 5);
    };
    await pointAt(1, 0.14);
    await shows(page, ".tooltip", /CPU 1.*helper \(20\)100/);
    await pointAt(1, 0.7);
    await shows(page, ".tooltip", /CPU 1.*app \(10\)100/);
    const [app, helper] = [await colorAt(1, 0.7), await colorAt(1, 0.14)];
    assert.notEqual(app, helper);
    assert.deepEqual([await colorAt(0, 0.1), await colorAt(0, 0.5), await colorAt(1, 0.3)], [app, app, "0,0,0,0"]);
    assert.notEqual(await colorAt(0, 0.99), app);
    await pointAt(0, 0.99);
    await shows(page, ".tooltip", /CPUsLost100/);

    await page.evaluate(() => {
      window.written = new Set();
      CanvasRenderingContext2D.prototype.fillText = function (text) {
        if (this.canvas.closest(".plot")) window.written.add(text);
      };
    });
    await page.getByLabel("Search functions").fill("memmove");
    await settled(page);
    assert.deepEqual([await colorAt(0, 0.5), await colorAt(0, 0.1)], ["124,58,237,255", "223,226,232,255"]);
    assert.deepEqual(await page.evaluate(() => [...window.written].sort()), ["app", "helper"]);
  });

  test("losses, cut stacks and notes are in sight, and the theme can be chosen", async (t) => {
    const page = await open(t, server);
    await page.getByRole("button", { name: /97\.\d% whole stacks · 20 lost/ }).click();
    await shows(page, "dialog", /20 samples lost.*A note about the run.*30 stacks/);
    await press(page, "Escape");
    const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await paper(), "rgb(21, 23, 28)");
    await button(page, "Theme: system").click();
    assert.equal(await paper(), "rgb(255, 255, 255)");
  });

  test("an empty selection, a bad address and a failed request each say what to do", async (t) => {
    const page = await open(t, server, "#v=1&range=960000000..970000000&order=sideways");
    await shows(page, ".notice", /dropped: order/);
    await button(page, "Show the whole run").click();
    assert.equal(await weightOf(page, ".total"), report("run.wick").total);

    await interceptFirst(page, "tree", (route) =>
      route.fulfill({ status: 400, json: { error: "no luck", hint: null, parameter: null } }),
    );
    await page.keyboard.press("2");
    await shows(page, ".view .message", "No luck");
    await button(page, "Try again").click();
    await row(page, "parse").waitFor();

    await page.goto(`${server.url}#v=1&measure=nonsense`);
    await shows(page, ".notice", "“measure” was dropped");
    await page.goto(server.url.replace(/token=\w+/, "token=wrong"));
    await shows(page, ".message", "refused");
  });

  test("loading shows its progress, and ends with the cause if the file is damaged", async (t) => {
    const page = await open(t, server);
    const file = {
      name: "big.wick",
      state: "loading",
      generation: 0,
      bytes_read: 1024,
      bytes_total: 4096,
      error: null,
    };
    let fail;
    const failed = new Promise((resolve) => (fail = resolve));
    await page.route("**/api/status*", async (route) => {
      const after = new URLSearchParams(route.request().postData() ?? "").get("after");
      if (after === null) await route.fulfill({ json: { revision: 1, files: [file] } });
      if (after === "1") await route.fulfill({ json: { revision: 2, files: [{ ...file, ...(await failed) }] } });
    });
    await page.reload();
    await shows(page, ".message", "1.00 KiB of 4.00 KiB");
    fail({ state: "failed", error: { message: "cut short at byte 1024", hint: "copy it again" } });
    await shows(page, ".message", /big.wick could not be opened.*Cut short at byte 1024.*Copy it again/);
  });

  test("a slow answer dims the old one, and is aborted by the next request", async (t) => {
    const page = await open(t, server);
    await settled(page);
    await interceptFirst(page, "flame", () => undefined);
    const held = page.waitForRequest("**/api/flame*");
    await page.keyboard.press("i");
    await held;
    await page.locator(".flame[aria-busy=true] canvas").waitFor();
    const aborted = page.waitForEvent("requestfailed", (request) => request.url().includes("api/flame"));
    await button(page, "A–Z").click();
    await aborted;
    await settled(page);
  });
});

describe("other profiles", () => {
  test("the command line's options set where the page starts, and the picture outlasts the server", async (t) => {
    const options = ["--thread", "worker", "--time", "600ms..", "--ignore", "^flush$"];
    const server = await serve(["run.wick", ...options]);
    const page = await open(t, server);
    assert.equal(await weightOf(page, ".total"), report("run.wick", ...options).total);
    await stop(server.child);
    await shows(page, ".banner", "The server is gone");
    await page.mouse.move(...(await boxAt(page, 0.5, 3)));
    await shows(page, ".tooltip", "compress");
    await page.keyboard.press("3");
    await shows(page, ".view .message", "The server did not answer");
  });

  test("files switch; folded text has no timeline; an empty file says so", async (t) => {
    writeText("plain.folded", "main;a 3\nmain;b 1\n");

    const page = await open(t, await serve(["plain.folded", "empty.wick", "run.wick"]));
    assert.equal(await weightOf(page, ".total"), 4);
    assert.equal(await page.locator(".timeline").count(), 0);
    await press(page, "4");
    await shows(page, ".message", "This profile has no times");
    await page.getByRole("combobox", { name: "File" }).selectOption("empty.wick");
    await shows(page, ".message", "No samples");

    await page.getByRole("combobox", { name: "File" }).selectOption("run.wick");
    assert.equal(await weightOf(page, ".total"), report("run.wick").total);
  });

  test("hostile and long names stay text, in the page and in the command", async (t) => {
    const page = await open(t, await serve(["hostile.wick"]));
    await press(page, "ArrowUp", "ArrowUp", "f");
    await shows(page, ".crumb", "<img src=x onerror=alert(1)>");
    assert.equal((await runCopiedCommand(page)).total, 10 * MS);
    assert.equal(existsSync(join(folder, "pwned")), false);
    for (const view of "23451") {
      await press(page, view);
      assert.equal(await page.locator("body img, body script, body u").count(), 0);
    }
    await press(page, "ArrowUp");
    assert.equal((await page.textContent(".details h2")).length, 10_000);
    assert.equal(await page.evaluate(() => document.querySelector(".page").scrollWidth), 1280);
  });

  test("80,000 threads scroll, and one can be found and chosen", async (t) => {
    const page = await open(t, await serve(["crowd.wick"]));
    await press(page, "t", "End");
    await page.locator(`${TRACKS}[aria-rowindex="80001"][data-cursor]`).waitFor();
    assert.ok((await page.locator(TRACKS).count()) < 30);
    await page.getByLabel("Find a track").fill("worker-54321");
    await track(page, "worker-54321").click();
    assert.equal(await weightOf(page, ".total"), MS);
  });

  test("a name that very many threads have is one filter, and processes can start apart", async (t) => {
    const options = ["crowd.wick", "--thread", "spare", "--split-processes"];
    const page = await open(t, await serve(options));
    assert.equal(await weightOf(page, ".total"), 300 * MS);
    await page.mouse.move(...(await boxAt(page, 0.5, 1)));
    await shows(page, ".tooltip", "pool (1)");
    assert.deepEqual((await runCopiedCommand(page)).rows, report(...options, "--tree").rows);
    await button(page, "Remove threads spare").click();
    assert.equal(await weightOf(page, ".total"), 80_000 * MS);
  });

  test("the page holds none of a large profile, and its busiest thread can be chosen", async (t) => {
    run(join(dirname(wick), "bench_generate"), ["1000000", "large.wick"]); // the samples alone take 32 MB
    const page = await open(t, await serve(["large.wick"]), "#group=thread");
    await press(page, "2", "3", "4", "1", "t", "Home", "Enter");
    assert.equal(await weightOf(page, ".total"), report("large.wick", "--by", "thread").rows[0].self);
    const session = await page.context().newCDPSession(page);
    await session.send("HeapProfiler.collectGarbage");
    const { usedSize, backingStorageSize = 0 } = await session.send("Runtime.getHeapUsage");
    assert.ok(usedSize + backingStorageSize < 16e6, `${usedSize} + ${backingStorageSize} bytes`);
  });

  test("the timeline has the flame graph's colour for JIT code", async (t) => {
    const page = await open(t, await serve(["compiled.wick"]));
    await settled(page);
    const middle = (canvas) => canvas.getContext("2d").getImageData(canvas.width / 2, 20, 1, 1).data.join();
    assert.equal(await page.locator(".overview canvas").evaluate(middle), "134,212,155,255");
    await page.locator(".overview").hover();
    await shows(page, ".tooltip", "JIT or interpreted100%");
  });

  test("a stack of 10,000 frames can be followed to its end", async (t) => {
    const frames = Array.from({ length: 10_000 }, (_, depth) => `f${depth}`);
    writeText("deep.folded", `${frames.join(";")} 5\n`);
    const page = await open(t, await serve(["deep.folded"]));
    await press(page, "End");
    await page.getByRole("button", { name: "more rows" }).waitFor({ state: "detached" });
    await settled(page);
    await page.locator(".boxes canvas").click({ position: { x: 100, y: 30 } });
    await shows(page, ".details h2", /f999\d/);
    await press(page, "2");
    // Keys apply to the selected row, which arrives only once the tree has scrolled to it.
    await shows(page, ".tree [aria-selected=true]", /f999\d/);
    await press(page, "*");
    await shows(page, ".tree [role=row]", /f999\d/);
    await press(page, "End");
    await shows(page, ".tree [aria-selected=true]", "f9999");
    await shows(page, ".details", "10,000 frames");
    assert.ok((await page.locator(".tree [aria-selected=true] .name").boundingBox()).x < 800);
  });

  test("a flame graph opens where a tall trunk branches, and shortens Rust, C++ and Java names", async (t) => {
    const trunk = Array.from({ length: 60 }, (_, depth) => `f${depth}`).join(";");
    const leaves = [
      "<alloc::vec::Vec<u8> as core::ops::Drop>::drop::<a::B>",
      "std::vector<std::pair<int, int> >::operator<<",
      "com.sun.tools.javac.comp.Resolve$MethodResolutionContext.<init>",
      "the case in which the left side < the right",
      "System.Collections.Generic.List`1[System.Int32].Add",
    ];
    writeText("trunk.folded", leaves.map((leaf, at) => `${trunk};${leaf};end${at} 5\n${trunk};${leaf} 1\n`).join(""));
    const page = await open(t, await serve(["trunk.folded"]));
    const names = await namesOf(page, "[aria-label='Hottest functions'] button");
    assert.deepEqual(names.slice(leaves.length).sort(), [
      "<init>",
      "Drop::drop<…>",
      "List`1[System.Int32].Add",
      "std::vector<…>::operator<<",
      "the case in which the left side < the right",
    ]);
    await page.getByRole("button", { name: "rows to the root" }).click();
    await page.getByRole("button", { name: "rows to the root" }).waitFor({ state: "detached" });
    await page.mouse.move(...(await boxAt(page, 0.5, 1)));
    await shows(page, ".tooltip", "f0");
  });

  test("the stack chart joins a call across the pauses of a thread that shares its CPU", async (t) => {
    const page = await open(t, await serve(["paused.wick"]), "#v=1&view=chart");
    await page.mouse.move(...(await boxAt(page, 0.2, 1)));
    await shows(page, ".tooltip", /first.*Sampled100 ms/);
    await page.mouse.move(...(await boxAt(page, 0.2, 0)));
    await shows(page, ".tooltip", /main.*Sampled200 ms/);
  });

  test("a live recording grows without disturbing the user", async (t) => {
    const recorder = start(["record", "-o", "-", "--", "sh", "-c", "until [ -e stop ]; do :; done"]);
    const end = () => writeText("stop", "");
    t.after(end);
    const page = await open(t, await serve(["-"], { stdin: recorder.stdout }), "#v=1&view=functions");
    await shows(page, ".live", "Live");
    await press(page, "ArrowDown", "/");
    const selected = await page.textContent(".details h2");
    const first = await weightOf(page, ".total");
    await page.waitForFunction((least) => document.querySelector(".total").dataset.weight > least, first);
    end();
    await page.locator(".live").waitFor({ state: "detached" });
    assert.equal(await page.textContent(".details h2"), selected);
    assert.equal(await page.locator(".search input:focus").count(), 1);
  });
});

test("focusing on a search keeps what it matched, in any alphabet", async (t) => {
  writeText("cases.folded", "Été 1\nété 2\nοδός 4\nother 8\n");
  const page = await open(t, await serve(["cases.folded"]));
  await button(page, "Regular expression").click();
  await page.getByLabel("Search functions").fill("^Ét[À-Ö]|ΟΔΌΣ");
  await button(page, "Focus on matches").click();
  assert.equal(await weightOf(page, ".total"), 7);
});
