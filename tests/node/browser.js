// What a person does in the page, for tests/web.rs: node browser.js SCENE URL [FILE]

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { launch } from "./chromium.js";

const [scene, url, gate] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
// Only there to keep a broken test from hanging.
page.setDefaultTimeout(240_000);

const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("dialog", (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
page.on("console", (line) => /Content.Security|Trusted/i.test(line.text()) && faults.push(line.text()));
page.on("request", (sent) => sent.url().startsWith(new URL(url).origin) || faults.push(sent.url()));

const visit = (path) => page.goto(`${url}#/${path}`);
const lane = (name) => page.getByRole("region", { name, exact: true });
const card = (key) => page.locator(`#${key}`);
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const see = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const stored = (action) =>
  Promise.all([page.waitForResponse((reply) => reply.request().method() === "PATCH"), action()]);

const scenes = {
  async watch() {
    await visit("board");
    await lane("In progress").locator("#KAN-2", { hasText: "Code" }).click();
    await page.locator("summary", { hasText: "Red gate" }).click();
    await see(".output", "No module named 'one'");
    await see(".output", "thinking aloud");
    writeFileSync(gate, "");

    await see(".aside", "Verified");
    await see(".aside", "$0.25");
    await page.locator("summary", { hasText: "Frozen gate" }).click();
    await see(".fold:has-text('Frozen gate') .file", "test_one.py");
    await page.locator("summary", { hasText: "Green gate" }).click();
    await see(".fold:has-text('Green gate') .output", "OK");
    await see("summary:has-text('Green gate') .badge", "Held");
    await see("summary:has-text('Lint gate') .badge", "Does not apply");
    await see("summary", "Review verdict");
    await see(".diff .add .hljs-keyword", "def");

    await visit("runs/KAN-1");
    await see(".section:has(h2:text('Report'))", "KAN-3");
    assert.equal(await page.locator(".graph .node").count(), 2);
    assert.equal(await page.locator(".graph .edge").count(), 1);
    assert.equal(await page.locator(".bar[data-phase=code]").count(), 2);
  },

  async arrange() {
    await visit("board");
    await stored(() => card("KAN-3").dragTo(card("KAN-1"), { targetPosition: { x: 20, y: 4 } }));
    await stored(() => card("KAN-2").dragTo(lane("Done")));
    await card("KAN-4").focus();
    for (const key of ["Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowDown"]) {
      await stored(() => page.keyboard.press(key));
    }
    await page.keyboard.press("c");
    await page.getByLabel("Title").fill("Typed in");
    await press("Add ticket");
    await lane("Todo").getByText("Typed in").waitFor();
    await page.getByLabel("Search").fill("TYPED");
    await card("KAN-1").waitFor({ state: "detached" });
    await card("KAN-5").click();
    await page.getByLabel("Leave a comment").fill("From the page");
    await press("Comment");
    await see(".comment", "From the page");
  },

  async follow() {
    const inView = (key) =>
      page.waitForFunction((id) => {
        const { top, bottom } = document.getElementById(id).getBoundingClientRect();
        return document.activeElement.id === id && top >= 0 && bottom <= window.innerHeight;
      }, key);
    await visit("board");
    await card("KAN-1").focus();
    await page.keyboard.press("End");
    await inView("KAN-30");
    await page.keyboard.press("Home");
    await inView("KAN-1");
    for (let place = 1; place <= 20; place++) await stored(() => page.keyboard.press("Shift+ArrowDown"));
    await inView("KAN-1");
    await stored(() => page.keyboard.press("Shift+End"));
    await inView("KAN-1");
  },

  async stale() {
    await visit("tickets/KAN-1");
    await press("Edit");
    await page.getByLabel("Card").fill("My card");
    const other = await browser.newPage();
    await other.goto(`${url}#/tickets/KAN-1`);
    await other.getByRole("button", { name: "Edit" }).click();
    await other.getByLabel("Title").fill("Their title");
    await other.getByRole("button", { name: "Save" }).click();
    await other.getByRole("heading", { name: "Their title" }).waitFor();

    await press("Save");
    await see(".notice", "Their title");
    assert.equal(await page.getByLabel("Card").inputValue(), "My card");
    await press("Save mine anyway");
    await see(".prose", "My card");
  },

  async steer() {
    await visit("board");
    await page.getByRole("link", { name: "is waiting for your answer" }).click();
    await press("Start");
    await see(".row", "Code");
    await press("Stop");
    await see(".byline", "Aborted");
    writeFileSync(gate, "");
    await page.getByRole("button", { name: "Resume" }).waitFor();
    await visit("tickets/KAN-2");
    await stored(() => page.getByLabel("Status").selectOption("todo"));
    await visit("runs/KAN-1");
    await press("Resume");
    await press("Keep");
    await press("Finish");
    await page.getByLabel("Merge the branch").check();
    await press("Confirm");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal(await page.locator(".toast").textContent(), "");
  },

  async hostile() {
    const typed = "<img src=x onerror=alert(1)>";
    for (const [path, places] of Object.entries({
      board: [".card-title"],
      "tickets/KAN-2": ["h1", ".fields", ".comment", ".diff", ".output", ".evidence"],
      "runs/KAN-1": ["h1", ".prose"],
    })) {
      await visit(path);
      await see(places[0], typed);
      const folded = page.locator("details:not([open]) > summary");
      await folded.evaluateAll((rows) => rows.map((row) => row.click()));
      for (const place of places) await see(place, typed);
      const made = page.locator("main :is(img, script, iframe, a:not([href^='#/'], [href^='https:']))");
      assert.equal(await made.count(), 0);
    }
  },
};

try {
  await scenes[scene]();
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(await page.locator("body").innerText(), faults);
  throw error;
} finally {
  await browser.close();
}
