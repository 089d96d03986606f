// Drives the labelling page from `file://`, in Chromium or, with BROWSER=firefox, in Firefox ESR.
// It uses Puppeteer because Playwright supports only its own builds of Firefox.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { INJECTION_STRINGS, createSandbox } from "./support.js";

const IS_FIREFOX = process.env.BROWSER === "firefox";
const DOWNLOAD_TIMEOUT_MS = 30_000;
const FOUR_ANSWERS = ["first", "second", "third", "fourth"];
const ANSWER_SELECTOR = "section.answer .text";

function findExecutable(name) {
  const candidates = process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, name));
  const executable = candidates.find((file) => fs.existsSync(file));
  assert.ok(executable, `${name} is not on PATH; .ci/browser and .ci/firefox install the browsers`);
  return executable;
}

const downloadDirectory = fs.mkdtempSync(path.join(os.tmpdir(), "oloproof-downloads-"));
const browser = await puppeteer.launch(
  IS_FIREFOX
    ? {
        browser: "firefox",
        executablePath: findExecutable("firefox-esr"),
        extraPrefsFirefox: { "browser.download.folderList": 2, "browser.download.dir": downloadDirectory },
      }
    : { executablePath: findExecutable("chromium"), args: ["--no-sandbox", "--disable-gpu", "--disable-quic"] },
);
after(async () => {
  await browser.close();
  fs.rmSync(downloadDirectory, { recursive: true });
});

/** A synthetic promptfoo result. The judge passes even indexes. */
function buildResult(output, index, prompt = `question ${index}`) {
  const pass = index % 2 === 0;
  const assertion = { type: "llm-rubric", value: "Answers the question politely" };
  return {
    testIdx: index,
    promptIdx: 0,
    provider: { id: "echo" },
    prompt: { raw: prompt, label: "question {{n}}" },
    vars: { n: index },
    testCase: { vars: { n: index }, metadata: { case_id: `case-${index}` }, assert: [assertion] },
    response: { output },
    success: pass,
    failureReason: pass ? 0 : 1,
    score: Number(pass),
    gradingResult: { pass, score: Number(pass), componentResults: [{ pass, score: Number(pass), assertion }] },
  };
}

/** A sandbox with `results.jsonl`, and `page.html` to label it. */
function exportPage(t, answers, prompt) {
  const sandbox = createSandbox(t);
  sandbox.writeJsonLines("results.jsonl", answers.map((answer, index) => buildResult(answer, index, prompt)));
  sandbox.runCommand(0, ["labels", "export", "results.jsonl", "--criterion", "passed", "--out", "page.html"]);
  return sandbox;
}

/** A browser profile for one test, which fails if a page throws or logs an error. */
async function createProfile(t) {
  const downloadBehavior = IS_FIREFOX ? undefined : { policy: "allow", downloadPath: downloadDirectory };
  const context = await browser.createBrowserContext({ downloadBehavior });
  const errors = [];
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  return async function openPage(file, { name = "synthetic", viewport, initScript } = {}) {
    const page = await context.newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    if (viewport) await page.setViewport(viewport);
    if (initScript) await page.evaluateOnNewDocument(initScript);
    await page.goto(pathToFileURL(file).href);
    await enterName(page, name);
    return page;
  };
}

async function enterName(page, name) {
  await page.type("#name", name);
  await page.keyboard.press("Enter");
  await page.waitForSelector("#controls", { visible: true });
}

async function startLabelling(t, answers, options) {
  const sandbox = exportPage(t, answers, options?.prompt);
  const openPage = await createProfile(t);
  return { sandbox, openPage, page: await openPage(sandbox.getPath("page.html"), options) };
}

function getText(page, selector) {
  return page.$eval(selector, (element) => element.textContent);
}

function isVisible(page, selector) {
  return page.$eval(selector, (element) => element.checkVisibility());
}

/** Presses each key. Returns the case id that was displayed before each. */
async function pressKeys(page, ...keys) {
  const caseIds = [];
  for (const key of keys) {
    caseIds.push(await getText(page, "#case"));
    await page.keyboard.press(key);
  }
  return caseIds;
}

async function waitUntil(condition) {
  const deadline = Date.now() + DOWNLOAD_TIMEOUT_MS;
  while (!condition()) {
    assert.ok(Date.now() < deadline, "timed out");
    await sleep(50);
  }
}

/** Saves the sheet and runs the command that the page displays. */
async function saveAndImport(page, sandbox) {
  const [, ...args] = (await getText(page, "#command")).replace("SCORES", "results.jsonl").split(" ");
  const fileName = args[2];
  const download = path.join(downloadDirectory, fileName);
  await page.click("#save");
  await waitUntil(() => fs.readdirSync(downloadDirectory).length === 1 && fs.statSync(download, { throwIfNoEntry: false })?.size);
  fs.renameSync(download, sandbox.getPath(fileName));
  sandbox.runCommand(0, args);
  const [header, ...rows] = sandbox.readFile("labels.csv").trim().split("\n").map((line) => line.split(","));
  const labels = rows.map((row) => Object.fromEntries(header.map((name, index) => [name, row[index]])));
  return { labels, sheet: sandbox.readFile(fileName) };
}

function indexByCase(labels) {
  return Object.fromEntries(labels.map((row) => [row.case_id, row.label === "true"]));
}

test("keyboard labels persist across navigation and reload, and import", async (t) => {
  // The name contains every shortcut letter.
  const { page, sandbox } = await startLabelling(t, FOUR_ANSWERS, { name: "synthetic by a test" });
  const [first, second] = await pressKeys(page, "y", "y", "ArrowLeft");
  assert.equal(await getText(page, "#case"), second);
  assert.equal(await page.$eval('[aria-pressed="true"]', (button) => button.id), "yes");
  await pressKeys(page, "n");
  await page.reload();
  assert.equal(await getText(page, "#position"), "Answer 3 of 4");
  const [third, fourth] = await pressKeys(page, "N", "y");
  const { labels } = await saveAndImport(page, sandbox);
  assert.deepEqual(indexByCase(labels), { [first]: true, [second]: false, [third]: false, [fourth]: true });
  for (const row of labels) {
    assert.equal(row.labelled_by, "synthetic by a test");
    assert.equal(row.judge_passed, String(row.case_id.at(-1) % 2 === 0));
  }
});

test("buttons label answers, and a skipped answer has no label", async (t) => {
  const { page, sandbox } = await startLabelling(t, FOUR_ANSWERS);
  const caseIds = [];
  for (const selector of ["#no", "#next", "#yes", "#finish"]) {
    caseIds.push(await getText(page, "#case"));
    await page.click(selector);
  }
  const { labels } = await saveAndImport(page, sandbox);
  assert.deepEqual(indexByCase(labels), { [caseIds[0]]: false, [caseIds[2]]: true });
  await page.click("#resume");
  assert.equal(await getText(page, "#case"), caseIds[1]);
});

test("a held key and a double click each label one answer; Ctrl+Y, Space and Enter label none", async (t) => {
  const { page } = await startLabelling(t, FOUR_ANSWERS);
  for (let repeat = 0; repeat < 3; repeat++) await page.keyboard.down("y");
  await page.keyboard.up("y");
  await page.click("#no", { count: 2 });
  await page.keyboard.down("Control");
  await page.keyboard.press("y");
  await page.keyboard.up("Control");
  await pressKeys(page, "Space", "Enter");
  assert.equal(await getText(page, "#counts"), "2 labelled, 2 to go");
});

test("shortcuts work on Russian, German and Greek layouts", async (t) => {
  const { page, sandbox } = await startLabelling(t, FOUR_ANSWERS);
  const events = [
    { key: "н", code: "KeyY" },
    { key: "т", code: "KeyN" },
    // A German layout swaps Y and Z, so the first of these must not label.
    { key: "z", code: "KeyY" },
    { key: "y", code: "KeyZ" },
    { key: "ν", code: "KeyN" },
  ];
  for (const event of events) {
    await page.evaluate((init) => document.dispatchEvent(new KeyboardEvent("keydown", init)), event);
  }
  const { labels } = await saveAndImport(page, sandbox);
  assert.deepEqual(labels.map((row) => row.label), ["true", "false", "true", "false"]);
});

test("two labellers in one browser have separate labels", async (t) => {
  const { page, sandbox, openPage } = await startLabelling(t, FOUR_ANSWERS, { name: "first" });
  await pressKeys(page, "y", "y", "y", "y");
  const secondPage = await openPage(sandbox.getPath("page.html"), { name: "second" });
  assert.equal(await getText(secondPage, "#counts"), "0 labelled, 4 to go");
  assert.equal(await secondPage.$('[aria-pressed="true"]'), null);
  await pressKeys(secondPage, "n", "n", "n", "n");
  await saveAndImport(secondPage, sandbox);
  await secondPage.click("#change-name");
  await enterName(secondPage, "first");
  const { labels } = await saveAndImport(secondPage, sandbox);
  const expected = [...Array(4).fill("second false"), ...Array(4).fill("first true")];
  assert.deepEqual(labels.map((row) => `${row.labelled_by} ${row.label}`), expected);
});

test("clearing removes every label and disables saving", async (t) => {
  const { page } = await startLabelling(t, ["only"]);
  await pressKeys(page, "y");
  page.once("dialog", (dialog) => dialog.accept());
  await page.click("#clear");
  await page.reload();
  await page.click("#finish");
  assert.ok(await page.$eval("#save", (button) => button.disabled));
});

test("storage is separate for each sheet and shared by one labeller's tabs", async (t) => {
  const { page, sandbox, openPage } = await startLabelling(t, FOUR_ANSWERS);
  await pressKeys(page, "y");
  const options = ["--criterion", "passed", "--question", "Is it wrong?", "--out", "other.html"];
  sandbox.runCommand(0, ["labels", "export", "results.jsonl", ...options]);
  assert.equal(await getText(await openPage(sandbox.getPath("other.html")), "#counts"), "0 labelled, 4 to go");
  await pressKeys(await openPage(sandbox.getPath("page.html")), "ArrowRight", "n");
  await page.bringToFront();
  await pressKeys(page, "y");
  await page.waitForFunction(() => document.getElementById("counts").textContent === "3 labelled, 1 to go");
});

test("without storage the page warns and still saves", async (t) => {
  function initScript() {
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("denied", "SecurityError");
      },
    });
  }
  const { page, sandbox } = await startLabelling(t, FOUR_ANSWERS, { initScript });
  assert.ok(await isVisible(page, "#no-storage"));
  const caseIds = await pressKeys(page, "y", "n", "n", "y");
  const labels = indexByCase((await saveAndImport(page, sandbox)).labels);
  assert.deepEqual(caseIds.map((caseId) => labels[caseId]), [true, false, false, true]);
});

test("the rubric, each turn and each tool call is a block with its own direction", async (t) => {
  const prompt = JSON.stringify([
    { role: "system", content: "You are a support agent." },
    { role: "user", content: "أين طلبي رقم 17؟" },
    { role: "assistant", content: "Let me check." },
    { role: "user", content: "תודה" },
  ]);
  const toolCall = { type: "function", id: "call_1", function: { name: "find_order", arguments: '{"id":17}' } };
  const { page } = await startLabelling(t, [[toolCall]], { prompt });
  const blocks = await page.$$eval("#blocks section", (sections) =>
    sections.map(({ className, lastChild }) => [className, getComputedStyle(lastChild).direction, lastChild.textContent]),
  );
  assert.deepEqual(blocks.filter(([kind]) => kind === "turn"), [
    ["turn", "ltr", "You are a support agent."],
    ["turn", "rtl", "أين طلبي رقم 17؟"],
    ["turn", "ltr", "Let me check."],
    ["turn", "rtl", "תודה"],
  ]);
  assert.match(blocks.find(([kind]) => kind === "rubric")[2], /Answers the question politely/);
  assert.match(blocks.find(([kind]) => kind === "tool_call")[2], /find_order.*17/s);
  assert.equal(await isVisible(page, "#no-text"), false);
});

test("markup in answers stays text, and invisible characters show as code points", async (t) => {
  const { page } = await startLabelling(t, [...INJECTION_STRINGS, "a\u202Eb\u2066c\u0000d\u{E0041}\n\t😀"]);
  const displayed = new Set();
  while (await isVisible(page, "#answer-view")) {
    displayed.add(await getText(page, ANSWER_SELECTOR));
    assert.equal((await page.$$("script, img, h1")).length, 2);
    await pressKeys(page, "y");
  }
  assert.deepEqual(displayed, new Set([...INJECTION_STRINGS, "aU+202EbU+2066cU+0000dU+E0041\n\t😀"]));
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.deepEqual(await page.evaluate(() => performance.getEntriesByType("resource")), []);
});

test("a saved sheet imports and has no formula, for any answer and name", async (t) => {
  const longAnswer = "word ".repeat(40_000) + "the end";
  const embeddedRows = "a,b,c,d,e,f,g\nq,p,a,yes,,c,passed,id,1\nq,p,a";
  const answers = [longAnswer, embeddedRows, "=1+1", "\t@x", '"quoted", ;=2', "nul\u0000\r", "😀".repeat(20_000)];
  const { page, sandbox } = await startLabelling(t, answers, { name: "=synthetic" });
  const displayed = new Set();
  while (await isVisible(page, "#answer-view")) {
    displayed.add(await getText(page, ANSWER_SELECTOR));
    await pressKeys(page, "n");
  }
  assert.ok(displayed.has(longAnswer));
  const { labels, sheet } = await saveAndImport(page, sandbox);
  assert.equal(labels.length, answers.length);
  const cells = Array.from(sheet.matchAll(/"((?:[^"]|"")*)"/g), (match) => match[1]);
  assert.ok(cells.includes("'=1+1"));
  assert.deepEqual(cells.filter((cell) => /^\s*[=+\-@]/.test(cell) || cell.length > 32_767), []);
});

test("on a narrow screen a long answer scrolls while the question and buttons stay visible", async (t) => {
  const viewport = { width: 340, height: 600 };
  const { page } = await startLabelling(t, ["x".repeat(5000), "y".repeat(5000)], { viewport });
  await pressKeys(page, "End");
  await page.waitForFunction(() => document.querySelector("main").scrollTop > 1000);
  for (const selector of ["h1", "#yes", "#finish"]) {
    const { top, bottom, right } = await page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
    assert.ok(top >= 0 && bottom <= viewport.height && right <= viewport.width, selector);
  }
  assert.ok(await page.$eval("main", (main) => main.scrollWidth <= main.clientWidth));
});

test("an export without answer text displays the case id", async (t) => {
  const sandbox = createSandbox(t);
  sandbox.writeFile("scores.csv", "case_id,criterion,passed\nrefund-1,polite,true\n");
  sandbox.runCommand(0, ["labels", "export", "scores.csv", "--criterion", "polite", "--out", "page.html"]);
  const openPage = await createProfile(t);
  const page = await openPage(sandbox.getPath("page.html"));
  assert.ok(await isVisible(page, "#no-text"));
  assert.equal(await getText(page, "#case"), "refund-1");
});
