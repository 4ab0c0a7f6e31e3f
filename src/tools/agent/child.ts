/** What the tools that start children have in common. The runtime supplies the running of one. */
import { z } from "zod";
import type { JsonObject } from "../../core/json.ts";
import type { Inside } from "../../gate/tool.ts";

/** One of the configuration's agents or workflows; or, with no name, a copy of the caller. */
export type Child =
  | { name: string; prompt: string; inputs: JsonObject }
  | { name?: undefined; prompt: string; instructions?: string; tools?: readonly string[] };

export type RunChild = (child: Child, inside: Inside) => Promise<unknown>;

export const MANNER = {
  background: z.boolean().optional().describe("Go on working meanwhile. You are told the result when there is one."),
  quarantine: z
    .boolean()
    .optional()
    .describe("Get a handle in place of the result, to pass on unread, so that untrusted text cannot steer you."),
};
