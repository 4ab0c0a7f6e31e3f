/** The `store` and `workers` sections of cordon.yaml. */
import { z } from "zod";
import { didYouMean } from "../core/suggest.ts";
import { matchWildcard } from "../core/wildcard.ts";
import type { Problem } from "./document.ts";
import { awsCredentials, httpUrl, name, patterns, type SecretRef, secretRef } from "./values.ts";

const outsideVault = secretRef.refine(
  ({ vault }) => vault === undefined,
  "cannot be in the vault, which is in the store.",
);

const bucket = z.strictObject({
  url: httpUrl
    .refine((text) => !/[?#]/.test(text), "must have no query or fragment.")
    .describe("The endpoint with its bucket, and any prefix for the names of objects."),
  region: z
    .string()
    .regex(/^[\w-]+$/, "must be a region's name, such as eu-west-1.")
    .default("us-east-1")
    .describe("The region for which requests are signed."),
  credentials: awsCredentials(outsideVault).describe("Sign its requests."),
});

export type BucketConfig = z.output<typeof bucket>;

export const store = z.strictObject({
  url: outsideVault.describe("The URL of a PostgreSQL database."),
  schema: z
    .string()
    .regex(/^(?!pg_)[a-z][a-z\d_]{0,39}$/, "must be up to 40 lower-case letters, digits and _, starting with a letter.")
    .default("cordon")
    .describe("The schema for its tables. pg-boss gets another, with _jobs after this name."),
  connections: z.int().min(2).max(1000).default(10).describe("The most that each process opens."),
  artifacts: bucket.optional().describe("Keeps artifacts in S3-compatible storage, and not in the database."),
});

export type StoreConfig = z.output<typeof store>;

export function storeSecrets(config: StoreConfig | null | undefined): SecretRef[] {
  return [config?.url, ...Object.values(config?.artifacts?.credentials ?? {})].filter((ref) => ref !== undefined);
}

export const workers = z.record(
  name,
  z.lazy(() =>
    z.strictObject({
      run: patterns.default([]).describe("Agents and workflows, by name or pattern."),
      sandbox: z
        .boolean()
        .default(false)
        .describe("Every run that can reach the shell, a coder or a local MCP server."),
    }),
  ),
);

/** A misspelt name would leave its runs to the default workers. */
export function workerProblems(tags: z.output<typeof workers>, runnable: string[]): Problem[] {
  return Object.entries(tags).flatMap(([tag, { run }]) =>
    run.flatMap((pattern, i) => {
      if (runnable.some((known) => matchWildcard(pattern, known))) return [];
      const message = `the tag "${tag}" names "${pattern}", which is no agent or workflow.${didYouMean(pattern, runnable)}`;
      return [{ path: ["workers", tag, "run", i], message }];
    }),
  );
}
