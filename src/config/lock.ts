import { z } from "zod";
import { CordonError, messageOf } from "../core/errors.ts";
import { canonical } from "../core/json.ts";
import { objectDocument, parseWith } from "./document.ts";
import { packDigest } from "./packs/entry.ts";
import { jsonObject } from "./values.ts";

export const LOCK_FILE = "cordon.lock";

/** All that a server says about a tool and that Cordon or a reviewer might read. */
export const toolDefinition = z.lazy(() =>
  z.object({
    title: z.string().optional(),
    description: z.string().optional(),
    inputSchema: jsonObject,
    outputSchema: jsonObject.optional(),
    annotations: jsonObject.optional(),
  }),
);

/** By path from the configuration. `integrity` is a digest of the files as they are on disk. */
const pins = z.record(z.string(), z.strictObject({ version: z.string().optional(), integrity: z.string() }));

const lockedServer = z.lazy(() =>
  z.strictObject({
    url: z.string().optional(),
    command: z.array(z.string()).optional(),
    code: pins.optional(),
    tools: z.record(z.string(), toolDefinition),
  }),
);

/** `files` has the digest of each, by its path from the skill's folder. */
const lockedSkill = z.strictObject({ description: z.string(), files: z.record(z.string(), z.string()) });

const lockSchema = z.lazy(() =>
  z.strictObject({
    version: z.literal(1),
    mcp: z.record(z.string(), lockedServer),
    skills: z.record(z.string(), lockedSkill).optional(),
    coders: z.record(z.string(), z.strictObject({ code: pins })).optional(),
    packs: z.record(z.string(), z.strictObject({ version: z.string(), digest: packDigest })).optional(),
  }),
);

export type ToolDefinition = z.output<typeof toolDefinition>;
export type Pins = z.output<typeof pins>;
export type LockedServer = z.output<typeof lockedServer>;
export type LockedSkill = z.output<typeof lockedSkill>;
export type Lock = z.output<typeof lockSchema>;

export const EMPTY_LOCK: Lock = { version: 1, mcp: {} };

export function parseLock(path: string, text: string): Lock {
  try {
    return parseWith(lockSchema, objectDocument(path, JSON.parse(text)));
  } catch (error) {
    throw new CordonError("config", `${path} is not a valid lock. Run \`cordon lock\` again.\n${messageOf(error)}`);
  }
}

export function showLock(lock: Lock): string {
  return `${canonical(lock, 2)}\n`;
}
