import type { ErrorObject } from "ajv";
import type { Json, JsonObject } from "../core/json.ts";

/** Says what is wrong with a value, or nothing. It never changes the value. */
export type Validator = (value: Json) => string | undefined;

/** Throws when the schema itself is unusable. A remote `$ref` is never fetched. */
export type SchemaCompiler = (schema: JsonObject) => Validator;

/** For a run's own code, which may not wait for anything but the gate. */
export async function schemaCompiler(): Promise<SchemaCompiler> {
  const { ajvFor } = await import("./ajv.ts");
  const compiled = new WeakMap<JsonObject, Validator>();
  const compile: SchemaCompiler = ({ $schema: dialect, $async: _never, ...schema }) => {
    const validate = ajvFor(String(dialect)).compile(schema);
    return (value) => (validate(value) ? undefined : validate.errors?.map(describe).join("; "));
  };
  return (schema) => {
    if (!compiled.has(schema)) compiled.set(schema, compile(schema));
    return compiled.get(schema) as Validator;
  };
}

export async function compileSchema(schema: JsonObject): Promise<Validator> {
  return (await schemaCompiler())(schema);
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.allowedValues;
  const subject = instancePath.slice(1).replaceAll("/", ".");
  return `${subject} ${message}${detail === undefined ? "" : ` (${JSON.stringify(detail)})`}`.trim();
}
