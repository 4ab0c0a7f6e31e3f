/** What a model reads of a skill: its instructions, or one of its files. */
import { posix } from "node:path";
import { z } from "zod";
import { SKILL_FILE } from "../../config/skills.ts";
import { shorten } from "../../core/printable.ts";
import { didYouMean } from "../../core/suggest.ts";
import { type Files, textIn } from "./folder.ts";
import { partsOf } from "./format.ts";

const MAX_LISTING_LENGTH = 4000;

export const skillFile = z
  .string()
  .max(4096)
  .optional()
  .describe("One of the skill's files, such as references/api.md. Leave it out for the instructions.");

/** `place` makes the folder available to commands, and says where. */
export async function pageOf(files: Files, file: string | undefined, place: () => Promise<string>): Promise<string> {
  const others = [...files.keys()].filter((name) => name !== SKILL_FILE);
  const folder = others.length > 0 && (await place());
  if (file) return fileIn(files, folder && file.startsWith(`${folder}/`) ? file.slice(folder.length + 1) : file);
  const listing =
    `[The skill's files, which this tool reads when you give \`file\`: ${shorten(others.join(", "), MAX_LISTING_LENGTH)}.\n` +
    `If you have a shell, they are in ${folder}. Relative paths above start there.]`;
  return [partsOf(files).body, folder && listing].filter(Boolean).join("\n\n");
}

function fileIn(files: Files, asked: string): string {
  const path = posix.normalize(asked);
  // A model writes a letter and its accent as one character, whichever way the name was saved.
  const bytes = files.get(path) ?? [...files].find(([name]) => name.normalize() === path)?.[1];
  if (!bytes) throw new Error(`The skill has no file ${asked}.${didYouMean(asked, files.keys())}`);
  const text = textIn(bytes);
  if (text === undefined) throw new Error(`${asked} is not UTF-8 text. A command can read it.`);
  return text;
}
