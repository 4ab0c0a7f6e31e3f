/** The `notify`, `traces` and `checkpoints` sections of cordon.yaml: what a server tells the outside by itself. */
import { z } from "zod";
import type { Problem } from "./document.ts";
import type { Config } from "./schema.ts";
import { duration, headers, httpUrl, name, onceValid, type SecretRef, secretRef } from "./values.ts";

const channel = z.lazy(() =>
  z
    .strictObject({
      slack: secretRef.optional().describe("The URL of a Slack incoming webhook."),
      url: httpUrl.optional().describe("A webhook of your own."),
      secret: secretRef
        .optional()
        .describe("Signs what is sent to `url`, as Standard Webhooks does: whsec_ and base64."),
      headers,
    })
    .refine(
      ({ slack, url, secret }) => (slack ? !url && !secret : url && secret),
      onceValid("needs either `slack`, or both `url` and `secret`."),
    ),
);

export const notify = z.record(name, channel);

export const traces = z.strictObject({
  url: httpUrl.describe("An OTLP/HTTP endpoint in full, such as http://127.0.0.1:4318/v1/traces."),
  headers,
  encoding: z.enum(["protobuf", "json"]).default("protobuf").describe("The form in which spans are sent."),
  service: z.string().min(1).default("cordon").describe("The `service.name`."),
  content: z.boolean().default(false).describe("Sends prompts, replies, arguments and results too."),
});

export const checkpoints = z
  .strictObject({
    every: duration("7d")
      .refine((ms) => ms >= 1000, "must be 1s or more.")
      .prefault("1h")
      .describe("How often one is made."),
    file: z.string().min(1).optional().describe("Each is added to this file, as a line."),
    url: httpUrl.optional().describe("Each is posted here."),
    headers,
  })
  .refine(({ file, url }) => file ?? url, onceValid("needs a `file`, a `url`, or both."));

export type Channel = z.output<typeof channel>;
export type TracesConfig = z.output<typeof traces>;

export function receiverSecrets({ slack, secret, headers }: Partial<Channel>): SecretRef[] {
  return [slack, secret, ...Object.values(headers ?? {})].filter((value) => typeof value === "object");
}

export function monitoringSecrets({ notify, traces, checkpoints }: Config): SecretRef[] {
  return [...Object.values(notify), traces ?? {}, checkpoints ?? {}].flatMap(receiverSecrets);
}

export function settleMonitoring(
  { notify, checkpoints, server }: Config,
  resolve: (path: string) => string,
): Problem[] {
  if (checkpoints?.file) checkpoints.file = resolve(checkpoints.file);
  if (Object.keys(notify).length === 0 || !server.socket || server.url) return [];
  return [
    { path: ["notify"], part: "key", message: "a notification is a link, so a server on a socket needs server.url." },
  ];
}
