// Runs the binary in a temporary directory, and opens the pages that it writes in Chromium.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BINARY = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/oloproof");

/** Strings that run a script, load a resource or close an element if a page parses them as markup. */
export const INJECTION_STRINGS = [
  "</script><script>window.ran = true</script>",
  "<!--<script>",
  '"><img src="pixel.png" onerror="window.ran = true">',
  "</td></option></style><h1>&amp; {{ 1 + 1 }}",
];

export function launchBrowser() {
  const candidates = process.env.PATH.split(path.delimiter).map((directory) => path.join(directory, "chromium"));
  const executablePath = candidates.find((file) => fs.existsSync(file));
  assert.ok(executablePath, "chromium is not on PATH; .ci/browser installs it");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Sandbox {
  root = fs.mkdtempSync(path.join(os.tmpdir(), "oloproof-pages-"));

  getPath(name) {
    return path.join(this.root, name);
  }

  /** Copies a file, or the files of a directory, from the repository. */
  copyFiles(source, name = ".") {
    fs.cpSync(path.join(ROOT, source), this.getPath(name), { recursive: true });
  }

  writeFile(name, text) {
    fs.writeFileSync(this.getPath(name), text);
  }

  writeJsonLines(name, values) {
    this.writeFile(name, values.map((value) => JSON.stringify(value) + "\n").join(""));
  }

  readFile(name) {
    return fs.readFileSync(this.getPath(name), "utf8");
  }

  /** Runs `oloproof ARGS`, asserts `expectedExitCode` and returns standard output. */
  runCommand(expectedExitCode, args) {
    const result = spawnSync(BINARY, args, { cwd: this.root, encoding: "utf8", env: {}, maxBuffer: 2 ** 28 });
    assert.equal(result.status, expectedExitCode, result.error?.message ?? result.stderr + result.stdout);
    return result.stdout;
  }

  remove() {
    fs.rmSync(this.root, { recursive: true });
  }
}

export function createSandbox(t) {
  const sandbox = new Sandbox();
  t.after(() => sandbox.remove());
  return sandbox;
}

/**
 * Creates a browser context for one test. The test fails if a page throws, violates its own
 * Content-Security-Policy, or requests anything but the files given to `openPage`.
 */
export async function createProfile(t, browser, options = {}) {
  const context = await browser.newContext(options);
  const openedUrls = new Set();
  const errors = [];
  context.on("request", (request) => openedUrls.has(request.url()) || errors.push(`requested ${request.url()}`));
  context.on("weberror", (error) => errors.push(error.error().message));
  context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  async function openPage(file) {
    const page = await context.newPage();
    const url = pathToFileURL(file).href;
    openedUrls.add(url);
    await page.goto(url);
    return page;
  }
  return { context, openPage };
}

export function hasHorizontalScroll(page) {
  return page.evaluate(() =>
    [document.documentElement, document.querySelector("main")].some((box) => box.scrollWidth > box.clientWidth),
  );
}

/** Returns the WCAG contrast ratio of an element's text on its nearest opaque background. */
export function measureContrast(locator) {
  return locator.evaluate((element) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    function computeLuminance(colour) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [red, green, blue] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (byte) =>
        byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
      );
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    }
    let ancestor = element;
    while (getComputedStyle(ancestor).backgroundColor === "rgba(0, 0, 0, 0)") ancestor = ancestor.parentElement;
    const text = computeLuminance(getComputedStyle(element).color);
    const background = computeLuminance(getComputedStyle(ancestor).backgroundColor);
    return { ratio: Math.max(text / background, background / text), isDark: background < text };
  });
}
