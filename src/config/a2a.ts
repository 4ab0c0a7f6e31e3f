/** The `a2a` section of cordon.yaml. */
import { z } from "zod";
import { declaration } from "./declaration.ts";
import { duration, headers, httpUrl } from "./values.ts";

export const remoteAgent = z.lazy(() =>
  z.strictObject({
    url: httpUrl.describe("Its JSON-RPC endpoint, for A2A 1.0. Nothing is sent anywhere else."),
    tenant: z.string().min(1).optional().describe("Where its card gives one for that endpoint."),
    description: z.string().optional().describe("What a model is told of it. Its card is never read."),
    headers,
    timeout: duration("1h").prefault("10m").describe("For one call. Its task is then cancelled."),
    ...declaration.shape,
  }),
);

export type RemoteAgentConfig = z.output<typeof remoteAgent>;
