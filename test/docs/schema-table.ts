/** From a JSON Schema to a Markdown table of its keys. */

import { DURATION } from "../../src/core/duration.ts";
import { isObject } from "../../src/core/json.ts";
import { SIZE } from "../../src/core/size.ts";

export const code = (text) => `\`${text}\``;

/** A description as Markdown: outside its code spans, it is plain text. */
export const prose = (text = "") =>
  text.replace(/(`[^`]*`)|[*<]/g, (found, span) => span ?? `\\${found}`).replaceAll("\n", " ");

/** Columns that are empty throughout are left out. */
export function table(head, rows) {
  if (rows.length === 0) return "";
  const isUsed = (_, column) => rows.some((row) => row[column]);
  const line = (cells) =>
    `| ${cells
      .filter(isUsed)
      .map((cell) => cell.replaceAll("|", "\\|"))
      .join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

/** `named` holds the schemas that references lead to. Those with keys get a link, so give each a section. */
export class SchemaTables {
  constructor(named = {}) {
    this.named = named;
  }

  get sections() {
    return Object.entries(this.named).filter(([name, { properties }]) => properties && !name.startsWith("__"));
  }

  table(schema, prefix = "") {
    return table(["Key", "Value", "Default", "Meaning"], this.rows(schema, prefix));
  }

  rows(schema, path) {
    const below = (key) => (path ? `${path}.${key}` : key);
    const rows = formsOf(schema).flatMap(({ properties = {}, required = [], items, additionalProperties }) => [
      ...Object.entries(properties).flatMap(([key, value]) => [
        [code(below(key)), this.kind(value), defaultOf(value, required.includes(key)), prose(value.description)],
        ...this.rows(value, below(key)),
      ]),
      ...(items ? this.rows(items, path) : []),
      ...(isObject(additionalProperties) ? this.rows(additionalProperties, below("NAME")) : []),
    ]);
    return [...new Map(rows.map((row) => [row[0], row])).values()];
  }

  kind(schema) {
    const kinds = [...new Set(formsOf(schema).map((form) => this.#kindOfForm(form)))];
    const isOneOrMore = kinds.length === 2 && kinds[0] === `list of ${kinds[1]}`;
    return isOneOrMore ? kinds[0] : kinds.join(" or ");
  }

  #kindOfForm(form) {
    if (form.$ref) {
      const name = form.$ref.split("/").at(-1);
      if (this.named[name].properties) return `[${name}](#${name.toLowerCase()})`;
      // Any JSON value is defined in terms of itself.
      return JSON.stringify(this.named[name]).includes(`"${form.$ref}"`) ? "any" : this.kind(this.named[name]);
    }
    if ("const" in form || form.enum) return (form.enum ?? [form.const]).map(code).join(", ");
    if (form.type === "array") return `list of ${this.kind(form.items ?? {})}`;
    if (form.type === "object") {
      const values = isObject(form.additionalProperties) && !form.properties && this.kind(form.additionalProperties);
      return values && !["any", "mapping"].includes(values) ? `mapping of ${values}` : "mapping";
    }
    if (form.type === "integer" || form.type === "number") return `${form.type}${rangeOf(form)}`;
    if (Array.isArray(form.type)) return this.kind({ anyOf: form.type.map((type) => ({ type })) });
    if (form.type !== "string") return form.type ?? "any";
    if (form.pattern === DURATION.source) return "duration";
    if (form.pattern === SIZE.source) return "size";
    return { uri: "URL", "date-time": "time", date: "date" }[form.format] ?? "text";
  }
}

function formsOf(schema) {
  const choices = schema.anyOf ?? schema.allOf ?? (schema.type ? undefined : schema.oneOf);
  return choices ? choices.flatMap(formsOf) : [schema];
}

function rangeOf({ minimum, maximum }) {
  const [least, most] = [minimum, maximum].map((bound) =>
    Math.abs(bound) < Number.MAX_SAFE_INTEGER ? bound.toLocaleString("en") : undefined,
  );
  if (most) return least ? `, ${least} to ${most}` : `, up to ${most}`;
  return least ? `, from ${least}` : "";
}

function defaultOf(schema, isRequired) {
  const text = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
  if (text === undefined) return isRequired ? "Required" : "";
  return ["", "{}", "[]"].includes(text) ? "" : code(text);
}
