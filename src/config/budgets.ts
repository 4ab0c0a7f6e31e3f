/** The `budgets` section of cordon.yaml: what runs may spend on models between them. */
import { z } from "zod";
import { duration, principals } from "./values.ts";

export const spending = {
  period: duration("366d").describe("How long a model call counts for, such as 1d."),
  tokens: z.int().min(0).optional().describe("The most tokens, in and out, in any one period."),
  cost_usd: z.number().min(0).max(1_000_000_000).optional().describe("The most US dollars in any one period."),
};

export const budget = z.lazy(() =>
  z
    .strictObject({
      per: z.enum(["conversation", "principal", "home"]).describe("Each of these has a budget of its own."),
      principal: principals.optional().describe("Whose runs it binds; everyone's by default."),
      ...spending,
    })
    .refine(({ tokens, cost_usd }) => (tokens ?? cost_usd) !== undefined, "needs tokens, cost_usd or both.")
    .refine(({ per, principal }) => per !== "home" || !principal, {
      path: ["principal"],
      error: "is not for a budget of the home, which binds everyone.",
    }),
);

export type Budget = z.output<typeof budget>;
