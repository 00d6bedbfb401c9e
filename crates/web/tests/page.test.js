import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { review } from "../lib/node.js";
import { startSite } from "./browser.js";
import { EXAMPLES, example, lineOf, withManyFields, withProperties } from "./support.js";

const site = await startSite();
after(site.stop);

const { old, new: pruned } = example("field-pruned");

/** Fails the test on any script error, or anything that the content security policy blocks. */
async function open(t, query = "", options = {}) {
  const context = await site.browser.newContext({ viewport: { width: 1400, height: 800 }, ...options });
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await context.newPage();
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(site.url + query);
  await verdict(page);
  return page;
}

const verdict = (page) => page.locator('#result[aria-busy="false"]').getAttribute("data-verdict");
const markedLine = async (page, pane) => Number(await page.getAttribute(`#${pane} .mark:visible`, "data-line"));

async function paste(page, texts) {
  for (const [pane, text] of Object.entries(texts)) {
    await page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await page.click(`#${pane} .editor`);
    await page.keyboard.press("ControlOrMeta+A");
    await page.keyboard.press("ControlOrMeta+V");
  }
  return verdict(page);
}

async function drop(page, pane, files) {
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    Object.entries(files).map(([name, content]) => [name, [...Buffer.from(content)]]),
  );
  await page.dispatchEvent(`#${pane} .editor`, "drop", { dataTransfer });
}

test("each example has an address, and shows its verdict and finding", async (t) => {
  const page = await open(t, "?example=type-changed");
  assert.equal(await verdict(page), "deny");
  for (const { id, verdict: expected } of EXAMPLES) {
    await page.selectOption("#example", id);
    assert.equal(await verdict(page), expected, id);
    assert.equal(page.url(), `${site.url}?example=${id}`);
    if (expected !== "allow") assert.equal(await page.innerText(".finding[open] .rule"), id);
  }
});

test("an unknown example is named, as text", async (t) => {
  const page = await open(t, `?example=${encodeURIComponent("<b>no</b>")}`);
  assert.match(await page.innerText("#findings"), /no example named “<b>no<\/b>”/);
});

test("pasted text gives the finding, its witness, its remedy and its line, and is sent nowhere", async (t) => {
  const page = await open(t);
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url()));
  assert.equal(await paste(page, { old }), null);
  assert.equal(await paste(page, { new: pruned }), "deny");

  const { report, json } = review(old, pruned);
  const [{ message, remedy, witness }] = report.crds[0].findings;
  assert.equal(await page.innerText(".message"), message);
  assert.ok((await page.innerText(".body")).includes(remedy));
  assert.deepEqual(JSON.parse(await page.locator(".snippet pre").first().innerText()), witness);
  assert.equal(await markedLine(page, "old"), lineOf(old, "encryptionKeyRef"));
  assert.deepEqual([requests, page.url()], [[], site.url]);

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=Save report")]);
  assert.equal(await readFile(await download.path(), "utf8"), json);
});

test("the profile and the stored objects change the verdict", async (t) => {
  const page = await open(t, "?example=validation-tightened");
  await page.getByLabel("Strict").check();
  assert.equal(await verdict(page), "deny");
  await page.reload();
  assert.equal(await verdict(page), "deny");

  await page.getByLabel("Default").check();
  await page.selectOption("#example", "field-pruned");
  assert.equal(await verdict(page), "deny");
  await page.click("#drawer summary");
  assert.equal(await paste(page, { objects: example("required-added").objects }), "warn");
  assert.match(await page.innerText(".message"), /0 of 2 Backup objects/);
});

test("a parse error appears at its pane, in place of the last verdict, until it is mended", async (t) => {
  const page = await open(t, "?example=harmless");
  const broken = pruned.replace("kind: Backup", "kind: {{ .Values.kind }}");
  assert.equal(await paste(page, { new: broken }), "error");
  assert.match(await page.innerText("#new .error"), new RegExp(`^Line ${lineOf(broken, "{{")}\\s*.*template`));
  assert.equal(await markedLine(page, "new"), lineOf(broken, "{{"));
  assert.equal(await page.isVisible("#old .error"), false);
  assert.equal(await page.innerText("#findings"), "");

  assert.equal(await paste(page, { new: pruned }), "deny");
  assert.equal(await page.isVisible("#new .error"), false);

  await page.click("#new .clear");
  assert.equal(await paste(page, { old: "a: [" }), "error");
  assert.equal(await page.isVisible("#old .error"), true);
});

test("a field named like markup stays text", async (t) => {
  const page = await open(t);
  const name = "<img src=x onerror=document.title=1>";
  const [title, images] = [await page.title(), await page.locator("img").count()];
  const misspelt = withProperties([`other: {type: string, "${name}": 1}`]);
  assert.equal(await paste(page, { old: withProperties([`"${name}": {type: string}`]), new: misspelt }), "deny");
  for (const part of [".message", ".snippet pre", ".notes"]) {
    assert.ok((await page.locator(part).first().innerText()).includes(name), part);
  }
  await drop(page, "new", { [name]: "\0" });
  await page.waitForSelector("[data-verdict=error]");
  assert.ok((await page.innerText("#new .error")).includes(name));
  assert.deepEqual([await page.title(), await page.locator("img").count()], [title, images]);
});

test("dropped and opened files are read as the command line reads them", async (t) => {
  const page = await open(t);
  const restores = example("crd-deleted").new;
  const windows = Buffer.from(`\ufeff${old.replaceAll("\n", "\r\n")}`, "utf16le");
  await drop(page, "old", { "backups.yaml": windows, "restores.yaml.gz": gzipSync(restores) });
  const buffer = Buffer.from(`${pruned}---\n${restores}`);
  await page.setInputFiles("#new input", { name: "all.yaml", mimeType: "text/yaml", buffer });
  await page.waitForSelector("[data-verdict=deny]");
  assert.match(await page.innerText("#result"), /1 denial in 2 CRDs/);
  assert.equal(await markedLine(page, "old"), lineOf(old, "encryptionKeyRef"));

  await drop(page, "objects", { "latin.yaml": Buffer.from("a: caf\xe9", "latin1") });
  await page.waitForSelector("[data-verdict=error]");
  assert.match(await page.innerText("#objects .error"), /latin\.yaml:1: not valid UTF-8/);
});

test("the keyboard chooses a finding and reaches its line", async (t) => {
  const page = await open(t);
  const before = withProperties(["legacy: {type: string}"]);
  await paste(page, { old: before, new: pruned });
  const tabTo = async (selector) => {
    for (let presses = 0; (await page.locator(`${selector}:focus`).count()) === 0; presses++) {
      assert.ok(presses < 30, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await page.focus("#example");
  await tabTo(".finding:not([open]) summary");
  assert.equal(await markedLine(page, "old"), lineOf(before, "legacy"));
  await tabTo(".jump.old");
  const caret = await page.$eval("#old textarea:focus", (box) => box.selectionStart);
  assert.equal(caret, before.indexOf("legacy"));
});

test("a 1.5 MB CRD is never laid out whole, and its findings come in batches", async (t) => {
  const page = await open(t);
  const large = withManyFields(5000);
  assert.ok(large.length > 1.5e6);
  assert.equal(await paste(page, { old: large, new: withManyFields(4880) }), "deny");
  assert.equal(page.workers().length, 1);
  const shown = await page.evaluate(() => document.body.innerText + document.querySelector("textarea").value);
  assert.ok(shown.length < 50_000 && shown.includes("field4880:"));
  assert.equal(await markedLine(page, "old"), lineOf(large, "field4880:"));

  assert.equal(await page.locator(".finding").count(), 50);
  await page.click(".more");
  await page.click(".more");
  assert.equal(await page.locator(".finding").count(), 120);
  assert.equal(await paste(page, { old, new: old }), "allow");
});

test("nothing is wider than a phone, and the dark scheme is dark", async (t) => {
  const page = await open(t, "?example=required-added", { viewport: { width: 320, height: 640 }, colorScheme: "dark" });
  await paste(page, { old: withProperties([`${"long".repeat(60)}: {type: string}`]) });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.ok(background.match(/\d+/g).every((channel) => channel < 64));
});

test("a checker that does not load is said to have failed, and is tried again", async (t) => {
  const page = await site.browser.newPage();
  t.after(() => page.close());
  await page.context().route("**/*.wasm", (route) => route.fulfill({ status: 503 }), { times: 1 });
  await page.goto(`${site.url}?example=harmless`);
  assert.equal(await verdict(page), "error");
  await page.getByLabel("Strict").check();
  assert.equal(await verdict(page), "allow");
});

test("the page asked only for its own files", () => {
  assert.ok(site.requests.length > 0);
  assert.deepEqual(
    site.requests.filter(({ method, found }) => method !== "GET" || !found),
    [],
  );
});
