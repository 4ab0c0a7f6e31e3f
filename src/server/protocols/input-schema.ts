import type { JsonObject } from "../../core/json.ts";
import type { Entry } from "./peer.ts";

/** An entry's inputs as one JSON Schema. Each was the root of its own, so references into it have to move with it. */
export function inputSchemaOf({ inputs = {} }: Entry): { properties: JsonObject; required: string[] } {
  const properties = Object.entries(inputs).map(([name, { untrusted: _, sensitive: __, $schema: ___, ...schema }]) => {
    const moved = (key: string, value: unknown): unknown =>
      key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, `#/properties/${name}`) : value;
    return [name, schema.$id ? schema : JSON.parse(JSON.stringify(schema, moved))];
  });
  const required = Object.keys(inputs).filter((name) => inputs[name]?.default === undefined);
  return { properties: Object.fromEntries(properties), required };
}
