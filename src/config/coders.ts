/** The `coders` section of cordon.yaml. */
import { z } from "zod";
import { didYouMean } from "../core/suggest.ts";
import type { Problem } from "./document.ts";
import type { Config, ModelConfig } from "./schema.ts";
import { duration, listOf, literal, name, variableName } from "./values.ts";

/** The formats in which a program may speak to its model. */
export type WireName = "messages" | "responses" | "chat";

const PRESETS = ["claude-code", "codex", "opencode"] as const;
export type PresetName = (typeof PRESETS)[number];

/** For the presets whose programs speak only one format. */
const NEEDS: Partial<Record<PresetName, { wire: WireName; provider: string }>> = {
  "claude-code": { wire: "messages", provider: "anthropic" },
  codex: { wire: "responses", provider: "openai or azure, and api: responses" },
};

const coder = z.lazy(() =>
  z
    .strictObject({
      preset: z.enum(PRESETS).optional().describe("A program that Cordon knows how to start."),
      command: z
        .array(z.string(), { error: "must be a list of a program and its arguments, such as [./my-coder, --yes]." })
        .refine(([program]) => !!program, "must start with a program.")
        .refine(
          ([program = ""]) => !/(^|\/)(npx|bunx|uvx)$/.test(program),
          "cannot download its program. Install that, and give its name or its path.",
        )
        .optional()
        .describe("A program that reads its task from standard input. A preset's arguments come after these."),
      model: name.default("default").describe("An entry of `models`."),
      description: z.string().min(1).optional().describe("What an agent is told that it is good for."),
      code: listOf(z.string().min(1)).default([]).describe("More files or directories that the program needs."),
      env: z
        .record(variableName, literal())
        .default({})
        .describe("Variables for the program. Its model can read them."),
      timeout: duration("24h").prefault("30m").describe("The time limit for one call."),
      drop: listOf(z.string().min(1)).default([]).describe("Fields to take out of its requests, in place of refusing."),
    })
    .refine(({ preset, command }) => preset || command, 'must have "preset", "command" or both.'),
);

export const coders = z.record(name, coder);

export type CoderConfig = z.output<typeof coder>;

export function wireOf({ provider, api = "responses" }: ModelConfig): WireName | undefined {
  if (provider === "openai" || provider === "azure") return api;
  return provider === "anthropic" ? "messages" : provider === "openai-compatible" ? "chat" : undefined;
}

/** Makes its paths absolute, and says what is wrong with it. */
export function settleCoders({ coders, models, sandbox }: Config, resolve: (path: string) => string): Problem[] {
  return Object.entries(coders).flatMap(([name, entry]) => {
    // In a container, a path is the image's.
    const isPath = (word: string, i: number): boolean => !sandbox.image && (i === 0 ? /\// : /^(\.\.?|~)\//).test(word);
    entry.command = entry.command?.map((word, i) => (isPath(word, i) ? resolve(word) : word));
    entry.code = entry.code.map(resolve);
    const why = whyUnfit(entry, models);
    const message = `coder "${name}" uses the model "${entry.model}", ${why}`;
    return why ? [{ path: ["coders", name, "model"], message }] : [];
  });
}

function whyUnfit({ model: name, preset }: CoderConfig, models: Config["models"]): string | undefined {
  if (!Object.hasOwn(models, name)) return `which is not in models.${didYouMean(name, Object.keys(models))}`;
  const model = models[name] as ModelConfig;
  const [wire, needs] = [wireOf(model), preset && NEEDS[preset]];
  if (needs && needs.wire !== wire)
    return `whose API ${preset} cannot speak. Give it one with provider ${needs.provider}.`;
  if (wire) return undefined;
  return `whose provider is ${model.provider}. Give it one with provider anthropic, openai, azure or openai-compatible.`;
}
