/** The OpenAPI document, made from the routes themselves. */
import { z } from "zod";
import { VERSION } from "../core/version.ts";
import type { Route, Routes } from "./route.ts";
import { problem } from "./shapes.ts";

type Schema = z.core.JSONSchema.BaseSchema;
type Convert = (schema: z.ZodType, io: "input" | "output") => Schema;

export function openApi(routes: Routes): object {
  const schemas: Record<string, unknown> = {};
  const convert: Convert = (schema, io) => {
    // Inside a list, a schema that has a name is a reference, even at the root.
    const { $defs, items } = z.toJSONSchema(z.array(schema), { io, unrepresentable: "any" });
    Object.assign(schemas, $defs);
    return items as Schema;
  };
  const paths: Record<string, Record<string, object>> = {};
  for (const [key, route] of Object.entries(routes)) {
    const [method, path] = key.replace(/:(\w+)/g, "{$1}").split(" ") as [string, string];
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(path, route, convert) };
  }
  const document = {
    openapi: "3.1.0",
    info: { title: "Cordon", version: VERSION, license: { name: "Apache-2.0", identifier: "Apache-2.0" } },
    servers: [{ url: "/" }],
    security: [{ bearer: [] }],
    paths,
    components: { schemas, securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
  };
  return JSON.parse(JSON.stringify(document).replaceAll('"#/$defs/', '"#/components/schemas/'));
}

function operationOf(path: string, route: Route, convert: Convert): object {
  const { id, summary, roles, query = {}, body, headers = {}, status = 200, output } = route;
  const text = { type: "string" };
  const { properties = {}, required = [] } = convert(z.object(query), "input");
  const parameters = [
    ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
  ];
  const content =
    typeof output === "string" ? { [output]: {} } : { "application/json": { schema: convert(output, "output") } };
  return {
    operationId: id,
    summary,
    ...(roles === "anyone" ? { security: [] } : { description: `Roles: ${roles.join(", ")}.`, "x-roles": roles }),
    parameters,
    requestBody: body && bodyOf(convert(z.strictObject(body), "input")),
    responses: {
      [status]: { description: summary, content },
      default: {
        description: "An error.",
        content: { "application/problem+json": { schema: convert(problem, "output") } },
      },
    },
  };
}

function bodyOf(schema: Schema): object {
  return { required: Boolean(schema.required?.length), content: { "application/json": { schema } } };
}
