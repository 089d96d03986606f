// Usage: node validate.js DIRECTORY
// Validates the requests and responses that the mock recorded there against GitHub's OpenAPI description.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { loadDescription, resolveReference } from "./description.js";

/** @typedef {{version: string, method: string, url: string, request: unknown, status: number, response: unknown}} Exchange */

class VersionValidator {
  /** @param {string} apiVersion */
  constructor(apiVersion) {
    this.description = loadDescription(apiVersion);
    this.ajv = new Ajv({ strict: false, logger: false });
    addFormats.default(this.ajv);
    this.ajv.addSchema(this.description, "api", undefined, false);
    // A template with fewer parameters is more specific, so it is tried first.
    this.routes = Object.keys(this.description.paths)
      .sort((left, right) => left.split("{").length - right.split("{").length)
      .map((template) => {
        const pattern = template.replace(/git\/ref\/\{ref\}$/, "git/ref/.+").replaceAll(/\{[^}]+\}/g, "[^/]+");
        return { template, pattern: new RegExp(`^/api/v3${pattern}$`) };
      });
  }

  /**
   * The errors of `value` against the JSON schema of the request or response at the path `keys`.
   * @param {string[]} keys
   * @param {unknown} value
   */
  validateBody(keys, value) {
    const segments = [...keys, "content", "application/json", "schema"];
    const pointer = segments.map((key) => encodeURIComponent(key.replaceAll("/", "~1"))).join("/");
    const validate = this.ajv.getSchema(`api#/${pointer}`);
    if (!validate) return [`no schema at ${keys.join(" ")}`];
    return validate(value) ? [] : [`${keys.join(" ")}: ${this.ajv.errorsText(validate.errors?.slice(0, 3))}`];
  }

  /** @param {Exchange} exchange */
  validateExchange(exchange) {
    const url = new URL(exchange.url, "http://mock");
    const method = exchange.method.toLowerCase();
    const route = this.routes.find(
      ({ template, pattern }) => pattern.test(url.pathname) && this.description.paths[template][method],
    );
    if (!route) return { operation: "", errors: [`${method} ${url.pathname}: no such operation`] };

    const operation = this.description.paths[route.template][method];
    const keys = ["paths", route.template, method];
    const parameters = (operation.parameters ?? []).map(
      (/** @type {unknown} */ parameter) => resolveReference(this.description, parameter).name,
    );
    const errors = [...url.searchParams.keys()]
      .filter((name) => !parameters.includes(name))
      .map((name) => `${keys.join(" ")}: unknown parameter ${name}`);
    if (exchange.request !== null) errors.push(...this.validateBody([...keys, "requestBody"], exchange.request));
    if (!operation.responses[exchange.status]) {
      errors.push(`${keys.join(" ")}: undocumented status ${exchange.status}`);
    } else if (exchange.response !== null) {
      errors.push(...this.validateBody([...keys, "responses", String(exchange.status)], exchange.response));
    }
    return { operation: operation.operationId, errors };
  }
}

const directory = process.argv[2];
const lines = new Set(readdirSync(directory).flatMap((name) => readFileSync(join(directory, name), "utf8").split("\n")));
lines.delete("");

/** @type {Map<string, VersionValidator>} */
const validators = new Map();
const operations = new Set();
const errors = new Set();
for (const line of lines) {
  /** @type {Exchange} */
  const exchange = JSON.parse(line);
  const validator = validators.get(exchange.version) ?? new VersionValidator(exchange.version);
  validators.set(exchange.version, validator);
  const result = validator.validateExchange(exchange);
  operations.add(result.operation);
  result.errors.forEach((error) => errors.add(`${exchange.version} ${error}`));
}
errors.forEach((error) => console.error(error));
console.log(`${lines.size} distinct exchanges, ${operations.size} operations, ${errors.size} errors`);
process.exitCode = errors.size > 0 || lines.size === 0 ? 1 : 0;
