// Usage: node speedscope.mjs CHROMIUM FILE
// Opens FILE in speedscope, and prints as JSON how long its first picture took and how much memory.

import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { basename, extname } from "node:path";
import { nextFrame, now, withBrowser } from "./browser.mjs";

const [executable, file] = process.argv.slice(2);
const release = new URL("../../node_modules/speedscope/dist/release/", import.meta.url);
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

const server = createServer((request, response) => {
  const name = basename(request.url);
  response.setHeader("Content-Type", TYPES[extname(name)] ?? "application/octet-stream");
  createReadStream(name === basename(file) ? file : new URL(name, release))
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
}).listen(0, "127.0.0.1");
await once(server, "listening");

const figures = await withBrowser(executable, async (page, memory) => {
  const refusal = new Promise((_, reject) => {
    page.on("dialog", (dialog) => reject(new Error(dialog.message())));
    page.on("crash", () => reject(new Error("the page crashed")));
  });
  const blank = await memory();
  const start = now();
  await page.goto(`http://127.0.0.1:${server.address().port}/index.html#profileURL=/${basename(file)}`);
  // The title changes when the profile is ready to draw.
  await Promise.race([refusal, page.waitForFunction(() => document.title.endsWith(" - speedscope"))]);
  const first = (await nextFrame(page)) - start;
  await page.waitForTimeout(1000);
  return { first, blank, memory: await memory() };
});
server.close();
console.log(JSON.stringify(figures));
