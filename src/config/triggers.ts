/** The `triggers` section of cordon.yaml: what makes a server start a run by itself. */
import { z } from "zod";
import { PRINCIPAL } from "../core/caller.ts";
import { matchAny } from "../core/wildcard.ts";
import { spending } from "./budgets.ts";
import { duration, entryName, expression, json, listOf, name, patterns, secretRef } from "./values.ts";

/** Each kind goes by its own key. These are the other keys that it takes; those that end in `!` are required. */
const KEYS = {
  cron: ["timezone", "missed"],
  every: ["missed"],
  at: ["missed"],
  webhook: ["secret!", "trusted", "sensitive"],
  files: ["match", "poll", "sensitive"],
  resource: ["server!", "poll", "sensitive"],
  after: ["status", "from"],
  stream: ["from"],
} as const;

export type TriggerKind = keyof typeof KEYS;
export const TRIGGER_KINDS = Object.keys(KEYS) as [TriggerKind, ...TriggerKind[]];
const KEYS_OF_KINDS = new Set(Object.values(KEYS).flatMap((keys) => keys.map((key) => key.replace("!", ""))));

const text = z.string().min(1);
const texts = patterns.refine((all) => all.length > 0, "must not be empty.");
const atLeast = (least: number, shown: string, max: string): z.ZodType<number, string> =>
  duration(max).refine((ms) => ms >= least, `must be from ${shown} to ${max}.`);

const budget = z.lazy(() =>
  z
    .strictObject({
      ...spending,
      period: duration("366d").describe("How long a run or a model call counts for, such as 1d."),
      runs: z.int().min(0).optional().describe("The most runs in any one period."),
    })
    .refine(
      ({ runs, tokens, cost_usd }) => (runs ?? tokens ?? cost_usd) !== undefined,
      "needs runs, tokens or cost_usd.",
    ),
);

export const trigger = z.lazy(() =>
  z
    .strictObject({
      cron: text.optional().describe("A schedule of five fields, or six with the seconds first."),
      every: atLeast(1000, "1s", "366d").optional().describe("The time from one run to the next."),
      at: z.iso
        .datetime({ offset: true, error: "must be a time with its offset, such as 2030-01-02T09:00:00Z." })
        .optional()
        .describe("The one time at which it runs, with its offset."),
      webhook: z.enum(["github", "slack", "standard"]).optional().describe("How requests to /hooks/NAME are signed."),
      files: text.optional().describe("A folder to watch."),
      resource: text.optional().describe("The URI of an MCP resource to watch."),
      after: texts.optional().describe("The agents and workflows whose runs it follows."),
      stream: name.optional().describe("It hears what the tool stream.NAME publishes."),

      timezone: text.optional().describe("The zone of `cron`, such as Europe/Berlin; UTC by default."),
      missed: z
        .enum(["latest", "skip", "all"])
        .optional()
        .describe("Which times are made up for; the latest by default."),
      secret: z
        .union([z.array(secretRef).min(1), secretRef], {
          error: "must be a reference such as { env: NAME }, or a list.",
        })
        .transform((given) => [given].flat())
        .optional()
        .describe("The signing secret; or a list, while it is being replaced."),
      trusted: texts.optional().describe('Fields of the payload that no outsider can write; "**" for all.'),
      sensitive: z.boolean().optional().describe("Whether the payload is private; true by default."),
      match: texts.optional().describe("Which files, written as in .gitignore; all by default."),
      poll: atLeast(100, "100ms", "1d").optional().describe("How often it looks: 2s for files, 1m for a resource."),
      server: name.optional().describe("The entry of `mcp` that has the resource."),
      status: listOf(z.enum(["succeeded", "failed", "cancelled"]))
        .refine((all) => all.length > 0, "must not be empty.")
        .optional()
        .describe("How the run must have ended; succeeded by default."),
      from: texts.optional().describe("The principals whose runs it hears."),

      run: entryName.describe("The agent or workflow to start."),
      prompt: z.string().optional().describe("The run's prompt. It may hold ${{ }} over payload."),
      inputs: z.record(z.string(), json).default({}).describe("The run's inputs. They may hold ${{ }} over payload."),
      filter: expression.optional().describe("CEL over payload. A run starts only if it is true."),
      principal: z
        .string()
        .regex(PRINCIPAL, "must be letters, digits and _ . @ : + | / = -, with no spaces.")
        .optional()
        .describe("Whom its runs work for: trigger:NAME by default, or whom the run that it hears worked for."),
      overlap: z
        .enum(["allow", "queue", "skip", "replace"])
        .optional()
        .describe("What to do while an earlier run has not ended."),
      on_ask: z
        .enum(["wait", "deny"])
        .default("wait")
        .describe("With deny, a call that needs approval is refused and the run goes on."),
      budget: budget.optional().describe("What all of its runs may spend together."),
      backlog: z.int().min(1).max(100_000).default(1000).describe("Deliveries that may wait for their run."),
      remember: atLeast(3_600_000, "1h", "3650d").prefault("30d").describe("How long a delivery is known again."),
    })
    .superRefine((given, context) => {
      const complain = (message: string, ...path: string[]): void =>
        context.addIssue({ code: "custom", message, path });
      const [kind, another] = TRIGGER_KINDS.filter((key) => key in given);
      if (!kind || another) return complain(`must have exactly one of ${TRIGGER_KINDS.join(", ")}.`);
      const own = KEYS[kind].map((key) => key.replace("!", ""));
      for (const key of KEYS_OF_KINDS) {
        if (key in given && !own.includes(key)) complain(`is not for a trigger with \`${kind}\`.`, key);
      }
      const lacking = own.find((key, i) => KEYS[kind][i]?.endsWith("!") && !(key in given));
      if (lacking) complain(`needs \`${lacking}\`.`);
    })
    .transform((given) => {
      const kind = TRIGGER_KINDS.find((key) => key in given) as TriggerKind;
      const overlap = given.overlap ?? (!isClock({ kind }) ? "allow" : given.missed === "all" ? "queue" : "skip");
      // Its name and its configuration's path are filled in on loading. Together they tell it from any other in a home.
      return { ...given, kind, overlap, name: "", file: "" };
    }),
);

export type Trigger = z.output<typeof trigger>;

/** Its payload is Cordon's own. */
export function isClock({ kind }: { kind: TriggerKind }): boolean {
  return kind === "cron" || kind === "every" || kind === "at";
}

/** Its payload comes from a run. */
export function hearsRuns({ kind }: Trigger): boolean {
  return kind === "after" || kind === "stream";
}

/** One principal's output reaches a run that works for another only where `from` says so. */
export function hears({ from, principal }: Trigger, sender: string): boolean {
  return from ? matchAny(from, sender) : (principal ?? sender) === sender;
}
