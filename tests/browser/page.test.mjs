// The one-file page, from file://, against wick view.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  exportAs,
  folder,
  local,
  open,
  report,
  rowsOf,
  serve,
  settled,
  shows,
  TABLE,
  weightOf,
  writeProfiles,
  writeText,
} from "./viewer_harness.mjs";

writeProfiles("run", "game", "hostile");

/** What the server is asked while each tab is visited, with its answers. */
async function tour(t, file) {
  const page = await open(t, await serve([file]));
  const exchanges = [];
  await page.route("**/api/*", async (route) => {
    const name = new URL(route.request().url()).pathname.split("/").pop();
    if (name === "status") return route.continue();
    const response = await route.fetch();
    exchanges.push({ name, query: route.request().postData() ?? "", body: await response.text() });
    await route.fulfill({ response });
  });
  await page.reload();
  await settled(page);
  for (const tab of await page.getByRole("tab").all()) {
    await tab.click();
    await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
  }
  await page.unrouteAll({ behavior: "wait" });
  // Only a server reads files from the disk.
  return { page, exchanges: exchanges.filter(({ name }) => !["source", "code"].includes(name)) };
}

/** Runs in the browser. */
async function askEngine({ html, path, exchanges }) {
  const part = (name) => new window.DOMParser().parseFromString(html, "text/html").getElementById(`wick-${name}`).textContent;
  const worker = new window.Worker(URL.createObjectURL(new Blob([atob(part("worker"))])));
  const ask = (order) =>
    new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data.body ?? data.fatal);
      worker.postMessage(order);
    });
  await ask({ engine: part("engine"), profile: part("profile"), path });
  const bodies = [];
  for (const { name, query } of exchanges) bodies.push(await ask({ name, query }));
  return bodies;
}

const rounded = (text) => JSON.parse(text, (_, value) => (typeof value === "number" ? +value.toPrecision(12) : value));

// The game lasts longer than 32 bits of nanoseconds.
for (const file of ["game.wick", local("../data/version1-heap.wick"), local("../data/version1-activity.wick")])
  test(`the engine in the page answers as the server does, for ${file.split("/").pop()}`, async (t) => {
    const { exchanges } = await tour(t, file);
    assert.ok(new Set(exchanges.map(({ name }) => name)).size >= 8);
    const page = await open(t, exportAs("same.html", file));
    const html = readFileSync(join(folder, "same.html"), "utf8");
    const bodies = await page.evaluate(askEngine, { html, path: file, exchanges });
    exchanges.forEach(({ name, query, body }, i) =>
      assert.deepEqual(rounded(bodies[i]), rounded(body), `${name}?${query}`),
    );
  });

test("it opens with the command's options, holds only the chosen rows, and searches", async (t) => {
  const options = ["--process", "app", "--focus", "^(parse|copy_rows)$"];
  const page = await open(t, exportAs("part.html", "run.wick", ...options));
  assert.equal(await weightOf(page, ".total"), report("run.wick", ...options).total);
  await page.getByRole("tab", { name: "Functions" }).click();
  await page.getByPlaceholder("Search functions").fill("MEMM");
  await shows(page, TABLE, "memmove");
  await page.waitForFunction((rows) => document.querySelectorAll(rows).length === 1, TABLE);
  assert.equal((await rowsOf(page, TABLE))[0][1], report("run.wick", ...options).rows.find((row) => row.name === "memmove").self);
  assert.deepEqual(
    report("part.html", "--by", "process").rows,
    report("run.wick", "--process", "app", "--by", "process").rows,
  );
});

test("names stay text, and the page's own may hold a lone %", async (t) => {
  const { url } = exportAs("100%.html", "hostile.wick", "--hide", "</script><script>alert(3)</script>");
  const page = await open(t, { url: url.replace("%25", "%") });
  await settled(page);
  await shows(page, "body", "<img src=x onerror=alert(1)>");
});

test("a page that is cut short says so", async (t) => {
  const { url } = exportAs("cut.html", "run.wick");
  const html = readFileSync(join(folder, "cut.html"), "utf8");
  writeText("cut.html", html.slice(0, html.lastIndexOf('id="wick-profile">') + 40));
  await shows(await open(t, { url }), "main", "could not be opened");
});
