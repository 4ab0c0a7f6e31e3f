import type { Pins } from "../../config/lock.ts";
import { isObject } from "../../core/json.ts";
import { quoted, shorten, visible } from "../../core/printable.ts";
import type { CoderReport, Locked, ServerReport, SkillReport } from "../../runtime/lock.ts";
import { counted } from "./usage.ts";

/** What YAML reads back as the same text without quotes. */
const PLAIN_KEY = /^(?!(true|false|null)$)[a-z][\w.-]*$/i;

/** What has changed. All that is pinned is in the lock, which is JSON itself. */
export function lockJson({ servers, skills, coders }: Locked): object {
  return {
    servers: servers.map(({ entry, ...changes }) => ({ ...changes, tools: Object.keys(entry.tools) })),
    skills: skills.map(({ name, changes }) => ({ name, changes })),
    coders: coders.map(({ name, changes }) => ({ name, changes })),
  };
}

export function showLockChanges({ name, entry, running, added, removed, changed, unusable }: ServerReport): string {
  const { tools } = entry;
  return [
    `${name}: ${counted(Object.keys(tools).length, "tool")} locked`,
    ...running.map((line) => `  ${visible(line)}`),
    ...added.map((tool) => `  + ${visible(tool)}: ${visible(tools[tool]?.description ?? "")}`),
    ...removed.map((tool) => `  - ${visible(tool)}`),
    ...changed.map(({ tool, difference }) => `  ~ ${visible(tool)}\n${difference.replace(/^/gm, "    ")}`),
    ...unusable.map(({ tool, why }) => `  ! ${visible(tool)} is left out: ${visible(why)}`),
  ].join("\n");
}

export function showSkillChanges({ name, entry, changes }: SkillReport): string {
  const heading = `skill.${name}: ${counted(Object.keys(entry.files).length, "file")} locked`;
  return [heading, ...changes.map((line) => `  ${visible(line)}`)].join("\n");
}

export function showCoderChanges({ name, entry, changes }: CoderReport): string {
  return [`coder.${name}: ${showPinned(entry.code)}`, ...changes.map((line) => `  ${visible(line)}`)].join("\n");
}

export function showPinned(code: Pins): string {
  const { length } = Object.keys(code);
  return length > 0 ? `${counted(length, "piece")} of code locked` : "nothing to pin";
}

/** The values are the cautious defaults. What a server says of its own tools is only ever a comment. */
export function showStarter({ name, entry: { tools }, undeclared }: ServerReport): string {
  const entries = undeclared.flatMap((tool) => {
    const { description = "", inputSchema, annotations } = tools[tool] ?? {};
    const names = Object.keys(isObject(inputSchema?.properties) ? inputSchema.properties : {});
    const claim = annotations?.readOnlyHint === true ? " The server says that it only reads." : "";
    return [
      ...(description ? [`  # ${visible(shorten(description, 110))}`] : []),
      `  # Arguments: ${visible(names.join(", ")) || "none"}.${claim}`,
      `  ${PLAIN_KEY.test(tool) ? tool : quoted(tool)}: { effect: act, returns: [untrusted, sensitive], content: [] }`,
    ];
  });
  return [
    `# For mcp.${name}. Until you say otherwise, each of these tools is treated as written here.`,
    "#   effect:  read (no outsider sees the arguments), fetch (one does), or act (changes or sends something)",
    "#   returns: untrusted if an outsider could have written the result, sensitive if it is private",
    "#   content: the arguments that are only payload; every other argument is a destination",
    "tools:",
    ...entries,
  ].join("\n");
}
