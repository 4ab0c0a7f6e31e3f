/** The narrowest policy under which a call would not have asked. Its values may be an attacker's, so they stay data. */
import type { ConfigInput } from "../../config/schema.ts";
import { anyCovers } from "../../core/fields.ts";
import { type Json, leavesOf, type Path } from "../../core/json.ts";
import { destinationsOf, isSteered, type LabelledCall } from "../../gate/call.ts";
import { hasValue } from "../../gate/pin.ts";

export type PolicyInput = NonNullable<ConfigInput["policies"]>[number];

/**
 * A pin binds only steered calls, and one that fails does not fall through. So `when` picks out the calls to exactly
 * these destinations, and every other call meets the policies that it met before.
 */
export function narrowestPolicy(call: LabelledCall, callers: readonly string[], principal: string): PolicyInput {
  // What a command does lies in its text, wherever it may connect.
  const content = call.tool === "shell.run" ? [] : call.declaration.content;
  const when = conditions("args", call.args, [], content).join(" && ");
  const pin = new Map<string, Set<string | number | boolean>>();
  for (const { path, value } of destinationsOf(call)) {
    const field = path.filter((key) => typeof key === "string").join(".");
    if (hasValue(value)) pin.set(field, (pin.get(field) ?? new Set()).add(entryFor(value)));
  }
  return {
    tool: call.tool,
    caller: alone(callers),
    principal,
    when,
    action: "allow",
    ...(isSteered(call) && { pin: Object.fromEntries([...pin].map(([field, all]) => [field, alone([...all])])) }),
  };
}

/** A key is tested for before it is read, since a condition that errs would deny the call. */
function conditions(expression: string, value: Json, path: Path, content: readonly string[]): string[] {
  const isContent = leavesOf(value, path).map((leaf) => anyCovers(content, leaf.path));
  if (path.length > 0 && isContent.every(Boolean)) return [];
  if (path.length > 0 && !isContent.includes(true)) return [`${expression} == ${literal(value)}`];
  if (Array.isArray(value)) {
    const items = value.flatMap((item, i) => conditions(`${expression}[${i}]`, item, [...path, i], content));
    return [`size(${expression}) == ${value.length}`, ...items];
  }
  const entries = Object.entries(value as Record<string, Json>);
  const fields = entries.flatMap(([key, child]) => {
    const inner = conditions(`${expression}[${literal(key)}]`, child, [...path, key], content);
    return inner.length > 0 ? [`${literal(key)} in ${expression}`, ...inner] : [];
  });
  return [`${expression}.all(key, key in ${literal(entries.map(([key]) => key))})`, ...fields];
}

/** The result of an expression is never read as a pattern. */
function entryFor(value: string | number | boolean): string | number | boolean {
  return typeof value !== "string" || /^[\w@.:/+=-]+$/.test(value) ? value : `\${{ ${literal(value)} }}`;
}

/** CEL, with everything escaped that could end a string or a template, or could not be seen. */
function literal(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value === "object" && value !== null) {
    return `{${Object.entries(value)
      .map(([key, child]) => `${literal(key)}: ${literal(child)}`)
      .join(", ")}}`;
  }
  if (typeof value !== "string") return String(value);
  const escaped = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return `"${value.replace(/[^ -~]|["\\${}]/gu, escaped)}"`;
}

function alone<T>(list: readonly T[]): T | T[] {
  return list.length === 1 ? (list[0] as T) : [...list];
}
