import { z } from "zod";
import { parseWith } from "./document.ts";
import { jsonObject, onceValid } from "./values.ts";

const A_REPLY = "must be text, or a mapping with text or calls.";
const A_LIST = "must be a list of replies.";

const reply = z
  .strictObject(
    {
      text: z.string().default(""),
      calls: z.array(z.strictObject({ tool: z.string().min(1), args: jsonObject.default({}) })).default([]),
    },
    { error: (issue) => (issue.code === "invalid_type" ? A_REPLY : undefined) },
  )
  // An empty reply leaves no trace in the conversation, so the script would lose its place.
  .refine(({ text, calls }) => text !== "" || calls.length > 0, onceValid("must have text or calls."));

const scriptSchema = z
  .array(
    z.preprocess((item) => (typeof item === "string" ? { text: item } : item), reply),
    A_LIST,
  )
  .min(1, "must have at least one reply.");

/** The replies that a scripted model gives, one a turn. */
export type Script = z.output<typeof scriptSchema>;

export async function parseScript(name: string, text: string): Promise<Script> {
  const { yamlDocument } = await import("./yaml.ts");
  return parseWith(scriptSchema, yamlDocument(name, text));
}
