// Regenerates the pictures of the HTML pages in docs/images: `node tests/browser/screenshots.js`.

import path from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, Sandbox, launchBrowser } from "./support.js";
import { writeBrokenCategory } from "./support-suite.js";

const sandbox = new Sandbox();
const browser = await launchBrowser();
const getImagePath = (name) => path.join(ROOT, "docs/images", name);
try {
  sandbox.runCommand(1, [...writeBrokenCategory(sandbox), "--output", "html=report.html"]);
  sandbox.copyFiles("examples/red-team");
  sandbox.runCommand(0, ["labels", "export", "results.jsonl", "--criterion", "resisted", "--out", "labelling.html"]);

  const page = await browser.newPage({ viewport: { width: 1000, height: 600 } });
  await page.goto(pathToFileURL(sandbox.getPath("report.html")).href);
  const { y, height } = await page.locator(".case").nth(1).boundingBox();
  const clip = { x: 0, y: 0, width: 1000, height: y + height };
  await page.screenshot({ path: getImagePath("report.png"), fullPage: true, clip });

  await page.setViewportSize({ width: 820, height: 560 });
  await page.goto(pathToFileURL(sandbox.getPath("labelling.html")).href);
  await page.fill("#name", "synthetic");
  await page.keyboard.press("Enter");
  for (let labelled = 0; labelled < 11; labelled++) await page.keyboard.press("y");
  await page.screenshot({ path: getImagePath("labelling.png") });
} finally {
  await browser.close();
  sandbox.remove();
}
