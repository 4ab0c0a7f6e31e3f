/** SKILL.md. Only the description is taken from its front matter, so no other key can grant anything. */
import { SKILL_FILE } from "../../config/skills.ts";
import { attempt } from "../../core/errors.ts";
import { type Files, instructionsIn } from "./folder.ts";

export const MAX_SKILL_FILE_BYTES = 256 * 1024;
const MAX_DESCRIPTION_LENGTH = 1024;

export function partsOf(files: Files): { frontMatter: string[]; body: string } {
  const bytes = files.get(SKILL_FILE);
  if (!bytes) throw new Error(`It has no file called ${SKILL_FILE}, in just those letters.`);
  const [first = "", ...lines] = instructionsIn(SKILL_FILE, bytes, MAX_SKILL_FILE_BYTES).trimStart().split("\n");
  const isFence = (line: string): boolean => line.trimEnd() === "---";
  const end = lines.findIndex(isFence);
  if (!isFence(first) || end < 0) {
    throw new Error(`${SKILL_FILE} must begin with its name and description, between two lines of ---.`);
  }
  const body = lines.slice(end + 1).join("\n");
  return { frontMatter: lines.slice(0, end), body: body.trim() };
}

/** Few skills in use are valid YAML throughout, so only this entry is parsed, and unquoted text is taken as it stands. */
export async function descriptionOf(files: Files): Promise<string> {
  const { frontMatter } = partsOf(files);
  const key = /^["']?description["']?[ \t]*:/;
  const start = frontMatter.findIndex((line) => key.test(line));
  const end = frontMatter.findIndex((line, i) => i > start && /^(#|\S+[ \t]*:(\s|$))/.test(line));
  const written = start < 0 ? "" : frontMatter.slice(start, end < 0 ? undefined : end).join("\n ");
  const description = (await scalarIn(written.replace(key, "").trim())).replace(/\s+/g, " ").trim();
  if (!description) throw new Error(`${SKILL_FILE} has no description. Add one that says when to use the skill.`);
  if (description.length > MAX_DESCRIPTION_LENGTH) {
    throw new Error(`The description in ${SKILL_FILE} is longer than ${MAX_DESCRIPTION_LENGTH} characters.`);
  }
  return description;
}

async function scalarIn(written: string): Promise<string> {
  if (!/^["'|>]/.test(written)) return written;
  const { yamlDocument } = await import("../../config/yaml.ts");
  const parsed = attempt(() => yamlDocument(SKILL_FILE, `text: ${written}`).value as { text: unknown });
  return typeof parsed?.text === "string" ? parsed.text : written;
}
