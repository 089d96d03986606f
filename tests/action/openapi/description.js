// Loads GitHub's OpenAPI description for one API version.

import { readFileSync } from "node:fs";

const DESCRIPTION_URL = new URL("node_modules/@octokit/openapi/generated/api.github.com.json", import.meta.url);
const CHANGES_KEY = "x-github-breaking-changes";

/**
 * Applies a JSON Merge Patch (RFC 7396) in place. Each patch lists `required` as if it were the only
 * one, so those lists are intersected.
 * @param {any} target
 * @param {any} patch
 */
function applyPatch(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) {
      delete target[key];
    } else if (key === "required" && Array.isArray(target.required)) {
      target.required = target.required.filter((/** @type {string} */ name) => value.includes(name));
    } else if (typeof value === "object" && !Array.isArray(value) && typeof target[key] === "object") {
      applyPatch(target[key], value);
    } else {
      target[key] = value;
    }
  }
}

/**
 * The description, with every breaking change up to `apiVersion` applied.
 * @param {string} apiVersion
 * @returns {any}
 */
export function loadDescription(apiVersion) {
  return JSON.parse(readFileSync(DESCRIPTION_URL, "utf8"), (_key, value) => {
    for (const change of value?.[CHANGES_KEY] ?? []) {
      if (change.version > apiVersion) continue;
      if (change.patch === null) return undefined;
      if (!Array.isArray(change.patch)) applyPatch(value, change.patch);
    }
    // Ajv accepts `nullable` only beside `type`, and OpenAPI 3.0 leaves null out of a nullable enum.
    if (value?.nullable === true && value.enum) value.enum.push(null);
    if (value?.enum?.length) value.enum = [...new Set(value.enum)];
    if (typeof value?.nullable === "boolean" && !value.type) {
      const { nullable, ...schema } = value;
      return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
    }
    return value;
  });
}

/**
 * Follows a `$ref`, if `node` is one.
 * @param {any} description
 * @param {any} node
 * @returns {any}
 */
export function resolveReference(description, node) {
  if (!node.$ref) return node;
  const [, , section, name] = node.$ref.split("/");
  return description.components[section][name];
}
