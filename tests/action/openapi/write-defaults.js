// Writes tests/fixtures/github/defaults.json: the smallest valid instance of each schema that the mock
// serves. Optional fields are absent and nullable ones are null, which is the hardest case for a client.

import { writeFileSync } from "node:fs";
import { loadDescription, resolveReference } from "./description.js";

const SCHEMA_NAMES = [
  "artifact",
  "check-run",
  "commit-comparison",
  "full-repository",
  "git-commit",
  "git-ref",
  "integration",
  "issue-comment",
  "job",
  "label",
  "minimal-repository",
  "public-user",
  "pull-request",
  "pull-request-review",
  "removed-from-project-issue-event",
  "repository-collaborator-permission",
  "simple-commit",
  "simple-user",
  "status",
  "workflow-run",
];
/** @type {Record<string, string>} */
const STRINGS_BY_FORMAT = {
  "date-time": "2026-01-01T00:00:00Z",
  email: "user@github.example",
  uri: "https://github.example/",
  "uri-template": "https://github.example/",
};
const description = loadDescription("2026-03-10");

/**
 * @param {any} node
 * @returns {unknown}
 */
function buildInstance(node) {
  const schema = resolveReference(description, node);
  if (schema.nullable || schema.type === "null") return null;
  if (schema.enum) return schema.enum[0];
  const alternatives = schema.anyOf ?? schema.oneOf;
  if (alternatives) return buildInstance(alternatives.at(-1));
  switch (schema.type) {
    case "string":
      return STRINGS_BY_FORMAT[schema.format] ?? "0".repeat(schema.minLength ?? 0);
    case "boolean":
      return false;
    case "array":
      return [];
    case "integer":
    case "number":
      return 0;
    default:
      return buildObject(schema);
  }
}

/** @param {any} schema */
function buildObject(schema) {
  /** @type {string[]} */
  const names = schema.required ?? [];
  return Object.fromEntries(names.map((name) => [name, buildInstance(schema.properties[name])]));
}

const lines = SCHEMA_NAMES.map((name) => `"${name}": ${JSON.stringify(buildObject(description.components.schemas[name]))}`);
writeFileSync(new URL("../../fixtures/github/defaults.json", import.meta.url), `{\n${lines.join(",\n")}\n}\n`);
