// node screenshot.mjs URL OUT.png HEIGHT [KEY [TEXT]]: a picture of a flame graph, or of the viewer after a key and a
// click on some text.

import { launchChromium } from "./chromium.mjs";

const [url, path, height, key, text] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1200, height: Number(height) } });
await page.goto(url);
if (key) {
  await page.getByRole("tab").first().waitFor();
  await page.keyboard.press(key);
}
if (text) await page.getByText(text, { exact: true }).first().click();
await page.waitForTimeout(3000); // for the last drawing
await page.screenshot({ path });
await browser.close();
