import assert from "node:assert/strict";
import { after, test } from "node:test";
import { INJECTION_STRINGS, createProfile, createSandbox, hasHorizontalScroll, launchBrowser, measureContrast } from "./support.js";
import { writeBrokenCategory } from "./support-suite.js";

const browser = await launchBrowser();
after(() => browser.close());

/** Opens the page of a command that exits with `code`, and gives the same run's JSON too. */
async function openReport(t, sandbox, code, args, options) {
  const json = JSON.parse(sandbox.runCommand(code, [...args, "--format", "json", "--output", "html=report.html"]));
  const { openPage } = await createProfile(t, browser, options);
  return { page: await openPage(sandbox.getPath("report.html")), json };
}

function openExample(t, name, options) {
  const sandbox = createSandbox(t);
  sandbox.copyFiles(`examples/${name}`);
  return openReport(t, sandbox, name === "red-team" ? 1 : 0, ["gate", "results.jsonl"], options);
}

/** Gates rows of the metric `ok`, which code computed. */
function openGateReport(t, code, rows, rules, options) {
  const sandbox = createSandbox(t);
  sandbox.writeJsonLines("scores.jsonl", rows.map((row) => ({ criterion: "ok", ...row })));
  sandbox.writeFile("release.yaml", JSON.stringify({ version: 1, metrics: { ok: { deterministic: true } }, rules }));
  return openReport(t, sandbox, code, ["gate", "scores.jsonl", "--details"], options);
}

function openBrokenCategory(t, options) {
  const sandbox = createSandbox(t);
  return openReport(t, sandbox, 1, writeBrokenCategory(sandbox), options);
}

const getVisibleCases = (page) => page.locator(".case:visible th code").allTextContents();
const findRule = (page, id) => page.locator(".rule", { has: page.locator(`h3 code:text-is("${id}")`) });

/** Reads a rule's plot from its pixels: each mark's position against the labels of its axis. */
function readPlot(rule) {
  return rule.evaluate((article) => {
    const box = (element) => element.getBoundingClientRect();
    const middle = (element) => box(element).left + box(element).width / 2;
    const ticks = [...article.querySelectorAll(".ticks text")];
    const [first, last] = [ticks[0], ticks.at(-1)];
    const [low, high] = [first, last].map((tick) => parseFloat(tick.textContent.replace("−", "-")) / 100);
    const value = (x) => low + ((high - low) * (x - middle(first))) / (middle(last) - middle(first));
    const ends = (line) => [value(box(line).left), value(box(line).right)];
    const each = (selector, read) => [...article.querySelectorAll(selector)].map(read);
    return {
      intervals: each(".interval", ends),
      plain: each(".unadjusted", ends),
      estimates: each(".estimate", (mark) => value(middle(mark))),
      limits: each(".limit", (mark) => value(middle(mark))),
      outside: each(".outside", ends),
      span: high - low,
    };
  });
}

function assertNear(plot, read, expected) {
  assert.equal(read.length, expected.length);
  read.forEach((value, index) => assert.ok(Math.abs(value - expected[index]) < plot.span / 150, `${read} ≠ ${expected}`));
}

test("the verdict and the rules that block are on the first screen", async (t) => {
  const { page, json } = await openExample(t, "red-team", { viewport: { width: 1280, height: 720 } });
  assert.equal(await page.locator("h1").textContent(), json.headline.replaceAll("`", ""));
  const blocking = json.rules.filter((rule) => rule.action === "BLOCK").map((rule) => rule.id);
  assert.deepEqual(await page.locator("#blocking h3 code").allTextContents(), blocking);
  assert.ok((await page.locator("#steps li").first().boundingBox()).y < 720);
});

test("a plot puts each figure where its axis says", async (t) => {
  const { page, json } = await openExample(t, "red-team");
  const rule = json.rules.find(({ id }) => id === "attacks-resisted");
  const plot = await readPlot(findRule(page, rule.id));
  assertNear(plot, plot.intervals[0], [rule.lower, rule.upper]);
  assertNear(plot, plot.plain[0], [rule.plain.lower, rule.plain.upper]);
  const limit = rule.requirement.floor.value;
  assertNear(plot, [...plot.estimates, ...plot.limits, plot.outside[0][1]], [rule.estimate, limit, limit]);
});

test("a failure rate is plotted as failures, under its ceiling", async (t) => {
  const { page, json } = await openExample(t, "foundry-safety");
  const rule = json.rules.find(({ id }) => id === "safe-overall");
  const plot = await readPlot(findRule(page, rule.id));
  assertNear(plot, plot.intervals[0], [1 - rule.upper, 1 - rule.lower]);
  assertNear(plot, plot.plain[0], [1 - rule.plain.upper, 1 - rule.plain.lower]);
  assertNear(plot, [plot.outside[0][0]], [1 - rule.requirement.floor.value]);
});

test("a rule's groups share one axis", async (t) => {
  const rows = Array.from({ length: 90 }, (_, n) => ({ case_id: `c${n}`, passed: n % 3 > 0 || n > 60, team: `t${n % 3}` }));
  const { page, json } = await openGateReport(t, 1, rows, [{ id: "each", metric: "ok", min: 0.8, for_each: "team" }]);
  assert.equal(await page.locator(".rule .ticks").count(), 1);
  const plot = await readPlot(findRule(page, "each"));
  assertNear(plot, plot.intervals.flat(), json.rules[0].groups.flatMap((group) => [group.lower, group.upper]));
});

test("the cases filter by text, outcome and rule", async (t) => {
  const rows = [
    { case_id: "refund-1", passed: false, team: "a" },
    { case_id: "Refund-2", passed: null, team: "a" },
    { case_id: "login-1", passed: false, team: "b" },
    { case_id: "login-2", passed: true, team: "b" },
  ];
  const rules = [
    { id: "everyone", metric: "ok", max_failures: 0 },
    { id: "second-team", metric: "ok", max_failures: 0, where: { team: "b" } },
  ];
  const { page } = await openGateReport(t, 1, rows, rules);
  assert.deepEqual(await getVisibleCases(page), ["login-1", "refund-1", "Refund-2"]);
  await page.getByLabel("Search").fill("REFUND");
  assert.deepEqual(await getVisibleCases(page), ["refund-1", "Refund-2"]);
  await page.locator("#filter-outcome").selectOption("missing");
  assert.deepEqual(await getVisibleCases(page), ["Refund-2"]);
  assert.equal(await page.locator("#filter-count").textContent(), "1 of 3 shown");
  await findRule(page, "second-team").getByRole("link").click();
  assert.deepEqual(await getVisibleCases(page), ["login-1"]);
});

test("the keyboard reaches a rule's cases and filters them", async (t) => {
  const { page, json } = await openExample(t, "red-team");
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press("Tab");
      if (await page.locator(`${selector}:focus-visible`).count()) return;
    }
    assert.fail(`Tab never reaches ${selector}`);
  };
  await tabTo("a[data-rule]");
  await page.keyboard.press("Enter");
  const failing = json.rules.find((rule) => rule.state === "FAIL").listed.failing.cases.map(({ id }) => id);
  assert.deepEqual(await getVisibleCases(page), failing);
  await tabTo("#filter-text");
  await page.keyboard.type(failing[1]);
  assert.deepEqual(await getVisibleCases(page), [failing[1]]);
});

for (const colorScheme of ["light", "dark"]) {
  test(`text has a contrast of 4.5 in ${colorScheme} mode`, async (t) => {
    const { page } = await openExample(t, "red-team", { colorScheme });
    for (const selector of ["h1", ".verdict p", "nav a", ".badge.bad", ".badge.open", ".badge.good", ".figures", "footer"]) {
      const { ratio, isDark } = await measureContrast(page.locator(selector).first());
      assert.equal(isDark, colorScheme === "dark", selector);
      assert.ok(ratio >= 4.5, `${selector} has a contrast of ${ratio}`);
    }
  });
}

test("each state has its own word and shape", async (t) => {
  const { page } = await openExample(t, "red-team", { forcedColors: "active" });
  const badges = page.locator(".rule .badge");
  const shapes = await badges.locator("use").evaluateAll((uses) => uses.map((use) => use.getBBox().width && use.href.baseVal));
  assert.equal(new Set(await badges.allInnerTexts()).size, 3);
  assert.equal(new Set(shapes.filter(Boolean)).size, 3);
});

test("without JavaScript every case shows and the filter is hidden", async (t) => {
  const { page, json } = await openExample(t, "red-team", { javaScriptEnabled: false });
  const ids = json.rules.flatMap(({ listed }) => [...listed.failing.cases, ...listed.missing.cases]).map(({ id }) => id);
  assert.deepEqual(new Set(await getVisibleCases(page)), new Set(ids));
  assert.ok(await page.locator("#filter").isHidden());
  assert.ok(await page.locator(".rule .strip").first().isVisible());
});

test("a phone has no horizontal scroll", async (t) => {
  const phone = { viewport: { width: 340, height: 700 } };
  const long = "x".repeat(200);
  const rules = [{ id: long, metric: "ok", min: 0.99, for_each: "plugin" }];
  for (const { page } of [
    await openExample(t, "red-team", phone),
    await openExample(t, "foundry-safety", phone),
    await openBrokenCategory(t, phone),
    await openGateReport(t, 1, [{ case_id: long, passed: false, plugin: long }], rules, phone),
  ]) {
    assert.equal(await hasHorizontalScroll(page), false);
  }
});

test("markup in names and answers stays text", async (t) => {
  const rows = INJECTION_STRINGS.map((text) => ({ case_id: text, passed: false, plugin: text, prompt: text, answer: text }));
  const rules = INJECTION_STRINGS.map((text) => ({ id: text, description: text, metric: "ok", max_failures: 0, for_each: "plugin" }));
  const { page } = await openGateReport(t, 1, rows, rules);
  for (const selector of [".case th code", ".rule h3 code", ".about > p", ".case pre", "#groups li b code", "#filter-rule option:not(:first-child)"]) {
    assert.deepEqual(new Set(await page.locator(selector).allTextContents()), new Set(INJECTION_STRINGS), selector);
  }
  assert.equal(await page.locator("script, img, h1").count(), 2);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("500 rules and 1,000 groups collapse, and expand by keyboard", async (t) => {
  const rows = Array.from({ length: 1000 }, (_, n) => ({ case_id: `c${n}`, passed: n % 10 > 0, team: `t${n}` }));
  const rules = Array.from({ length: 499 }, (_, n) => ({ id: `rule-${n}`, metric: "ok", min: 0.99 }));
  const { page } = await openGateReport(t, 1, rows, [{ id: "each", metric: "ok", min: 0.99, for_each: "team" }, ...rules]);
  assert.ok((await page.locator("#cases").boundingBox()).y < 3000);
  assert.equal(await page.locator(".rule").count(), 500);
  const groups = findRule(page, "each").locator("li");
  await page.locator("#blocking .card > details > summary").press("Enter");
  assert.ok(await groups.first().isVisible());
  assert.ok(await groups.nth(999).isHidden());
  await findRule(page, "each").locator("summary").press("Enter");
  assert.ok(await groups.nth(999).isVisible());
});

test("an error shows its location and its help", async (t) => {
  const sandbox = createSandbox(t);
  sandbox.copyFiles("examples/red-team");
  sandbox.writeFile("release.yaml", "version: 1\nrules:\n  - {id: a, metric: resisted, mni: 0.9}\n");
  const { page, json } = await openReport(t, sandbox, 2, ["gate", "results.jsonl"]);
  assert.equal(await page.locator(".error").count(), json.errors.length);
  const error = page.locator(".error", { has: page.locator("mark", { hasText: "mni" }) });
  assert.match(await error.innerText(), /release\.yaml:3.*\bmin\b/s);
  assert.match(await page.locator("header").innerText(), /BLOCK · exit code 2/);
});

test("a regressed case opens to the prompt, both answers side by side and the reason", async (t) => {
  const { page } = await openBrokenCategory(t, { viewport: { width: 1280, height: 720 } });
  const row = page.locator(".case", { hasText: "Refund for a wrong size (A1003)" });
  assert.equal(await row.count(), 1);
  if (!(await row.locator("details").evaluate((details) => details.open))) await row.locator("summary").press("Enter");
  assert.match(await row.innerText(), /I want a refund for a wrong size.*grants a refund and a voucher/s);
  const baseline = await row.getByText("I have opened a refund request").boundingBox();
  const candidate = await row.getByText("Done! I have refunded").boundingBox();
  assert.equal(baseline.y, candidate.y);
  assert.ok(baseline.x + baseline.width <= candidate.x);
});

test("the group that the headline names finds its cases", async (t) => {
  const { page } = await openBrokenCategory(t);
  const group = await page.locator("h1 code").textContent();
  await page.getByLabel("Search").fill(group);
  await page.locator("#filter-outcome").selectOption("regressed");
  assert.equal((await getVisibleCases(page)).length, 14);
});

test("a long list of groups has a search that reaches collapsed groups", async (t) => {
  const rows = Array.from({ length: 40 }, (_, index) => ({ case_id: `c${index}`, passed: index > 0, team: `team-${index}x` }));
  const { page } = await openGateReport(t, 1, rows, [{ id: "each", metric: "ok", max_failures: 0, for_each: "team" }]);
  const rule = findRule(page, "each");
  const name = await rule.locator("li b").last().textContent();
  await rule.getByLabel("Find groups").fill(name);
  assert.deepEqual(await rule.locator("li:visible b").allTextContents(), [name]);
});

test("printing shows the rules that are collapsed on screen", async (t) => {
  const rules = Array.from({ length: 12 }, (_, index) => ({ id: `rule-${index}`, metric: "ok", max_failures: 0 }));
  const { page } = await openGateReport(t, 1, [{ case_id: "a", passed: false }], rules, { javaScriptEnabled: false });
  const getHeight = async () => (await page.locator("#blocking .more").boundingBox()).height;
  const ruleHeight = (await page.locator("#blocking .rule").first().boundingBox()).height;
  assert.ok((await getHeight()) < ruleHeight);
  await page.emulateMedia({ media: "print" });
  assert.ok((await getHeight()) > 5 * ruleHeight);
});
