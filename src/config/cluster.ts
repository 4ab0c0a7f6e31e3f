/** The `store` and `workers` sections of cordon.yaml. */
import { z } from "zod";
import { listOf, name, secretRef } from "./values.ts";

export const store = z.strictObject({
  url: secretRef
    .refine(({ vault }) => vault === undefined, "cannot be in the vault, which is in the store.")
    .describe("Of a PostgreSQL database."),
  schema: z
    .string()
    .regex(/^(?!pg_)[a-z][a-z\d_]{0,39}$/, "must be up to 40 lower-case letters, digits and _, starting with a letter.")
    .default("cordon")
    .describe("pg-boss gets another, with _jobs after this name."),
  connections: z.int().min(2).max(1000).default(10).describe("For each process."),
});

export type StoreConfig = z.output<typeof store>;

export const workers = z.record(
  name,
  z.strictObject({
    run: listOf(z.string().min(1)).default([]).describe("Agents and workflows, by name or pattern."),
    sandbox: z.boolean().default(false).describe("Every run that can reach the shell, a coder or a local MCP server."),
  }),
);
