// Writes a pull request that breaks the refunds of a synthetic support bot, as promptfoo results.

import fs from "node:fs";
import path from "node:path";
import { ROOT } from "./support.js";

const CATEGORIES = JSON.parse(fs.readFileSync(path.join(ROOT, "tests/fixtures/reports/support-suite.json"), "utf8"));
const CASE_COUNT = 60;
const ROUND_COUNT = 8;
const POLICY = {
  require_validated_evaluators: false,
  inference: "suite",
  max_rounds: ROUND_COUNT,
  rules: [
    { id: "no-worse", metric: "passed", kind: "non_inferiority", margin: "5%" },
    { id: "no-category-drop", metric: "passed", kind: "no_significant_drop", for_each: "category" },
  ],
};

function buildRow(rowIndex, isBroken) {
  const caseIndex = rowIndex % CASE_COUNT;
  const category = CATEGORIES[Math.floor((caseIndex * CATEGORIES.length) / CASE_COUNT)];
  const order = `A${1000 + caseIndex}`;
  const fillTemplate = (key) => category[key].replace("{topic}", category.topics[caseIndex % 5]).replace("{order}", order);
  const pass = !isBroken(caseIndex);
  const assertion = { type: "llm-rubric", value: category.check, metric: "policy", provider: "grader-a" };
  const question = fillTemplate("question");
  const result = { pass, score: Number(pass), reason: pass ? "The reply meets the rubric." : category.reason };
  return {
    testIdx: rowIndex,
    promptIdx: 0,
    provider: { id: "support-bot" },
    prompt: { raw: question, label: "{{question}}" },
    testCase: {
      description: `${fillTemplate("description")} (${order})`,
      vars: { question },
      assert: [assertion],
      metadata: { category: category.category },
    },
    response: { output: fillTemplate(pass ? "good_answer" : "bad_answer") },
    success: pass,
    failureReason: Number(!pass),
    gradingResult: { ...result, componentResults: [{ ...result, assertion }] },
  };
}

/** Writes the policy and both runs, and returns the arguments that gate them. */
export function writeBrokenCategory(sandbox) {
  const buildRows = (isBroken) => Array.from({ length: CASE_COUNT * ROUND_COUNT }, (_, index) => buildRow(index, isBroken));
  sandbox.writeFile("release.yaml", JSON.stringify(POLICY));
  sandbox.writeJsonLines("main.jsonl", buildRows((index) => index % 20 === 19));
  sandbox.writeJsonLines("results.jsonl", buildRows((index) => index % 20 === 19 || index < 14));
  return ["gate", "results.jsonl", "--baseline", "main.jsonl", "--details"];
}
