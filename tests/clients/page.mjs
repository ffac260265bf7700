// page.mjs EVENTFUL.html LARGE.html: uses the HTML report in headless Chromium. tests/e2e/clients.rs writes the pages.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.mjs";

const [eventful, large] = process.argv.slice(2).map((path) => pathToFileURL(path).href);
const browser = await launch();

/**
 * Runs `use` on the page, offline, and fails on any error, dialog or further request.
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 */
async function visit(url, options, use) {
  const page = await browser.newPage({ offline: true, ...options });
  page.setDefaultTimeout(120_000);
  /** @type {string[]} */
  const surprises = [];
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
  await page.goto(url);
  await use(page);
  assert.deepEqual(surprises, []);
  await page.close();
}

/** @param {import("playwright-core").Page} page */
const shown = (page) => page.locator("#findings details:not([hidden])");

try {
  await visit(eventful, {}, async (page) => {
    assert.equal(await page.locator("img").count(), 0);
    assert.match(await page.locator("details[open] pre").last().innerText(), /<img src=x onerror=alert\(1\)>/);
    const verdict = await page.locator("details[open] .sides > :first-child").boundingBox();
    const argument = await page.locator("details[open] .sides > :last-child").boundingBox();
    assert.ok(verdict && argument && verdict.y === argument.y && verdict.x < argument.x, "side by side");
    assert.equal(await page.locator("svg .asset").count(), 3);
    assert.equal(await page.locator("svg path.boundary").count(), 1);

    // By keyboard alone: to the findings, on to the gate's filter, and into the one closed finding.
    for (const key of ["Tab", "Enter", "Tab", "Tab", "c"]) await page.keyboard.press(key);
    assert.equal(await shown(page).count(), 1);
    for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    assert.match(await page.locator("details[open]:not([hidden])").innerText(), /already-known/);
  });

  await visit(eventful, { javaScriptEnabled: false, viewport: { width: 390, height: 800 } }, async (page) => {
    assert.ok(await page.locator("details[open] .message").isVisible());
    assert.ok(await page.locator("#findings form").isHidden());
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
  });

  await visit(large, {}, async (page) => {
    assert.equal(await page.locator("#findings output").innerText(), "2000 of 2000");
    await page.locator("#findings input").fill("APP39.py f39_r49_host");
    assert.equal(await shown(page).count(), 1);
    await page.goto(`${large}#${await shown(page).getAttribute("id")}`);
    await page.locator("details[open]:not([hidden]) .notice").waitFor();
    await page.locator("#access input").fill("/f7_r");
    assert.equal(await page.locator("#access output").innerText(), "50 of 2040");
  });
} finally {
  await browser.close();
}
