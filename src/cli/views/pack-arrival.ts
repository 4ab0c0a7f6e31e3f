import { adopt, askedBy } from "../../config/packs/adopt.ts";
import type { PackFiles } from "../../config/packs/files.ts";
import { showDiff } from "../../core/diff.ts";
import { visible } from "../../core/printable.ts";
import { showSize } from "../../core/size.ts";
import { matchWildcard } from "../../core/wildcard.ts";
import type { Arrival } from "../../runtime/packs/change.ts";
import { findIn } from "../../runtime/roster.ts";
import { textIn } from "../../tools/skill/folder.ts";
import type { World } from "../../workflow/check/world.ts";
import type { Paint } from "../terminal.ts";
import { table } from "./table.ts";

/** All of it is a stranger's text, or may be. */
export function showArrival({ name, pack, entry, more }: Arrival, world: World, paint: Paint): string {
  const { agents, workflows, models } = adopt(pack, name);
  const meaning = (used: string): string => {
    if (findIn(world, used)) return "one of your own agents or workflows, with all of its tools";
    const tools = [...world.tools.values()].filter((tool) => matchWildcard(used, tool.name));
    const effects = tools.map((tool) => `${tool.name === used ? "" : `${tool.name} `}(${tool.declaration.effect})`);
    return [...effects, ...(used.includes("*") ? ["and any that matches later"] : [])].join(", ");
  };
  const asks = askedBy(pack).map((used) => [more.includes(used) ? `+ ${used}` : `  ${used}`, meaning(used)]);
  const facts = [
    ["about", pack.description],
    ["from", entry.source],
    ["digest", pack.digest],
    ["signed by", entry.publisher ?? "nobody"],
    ["agents", Object.keys(agents).join(", ")],
    ["workflows", Object.keys(workflows).join(", ")],
    [
      "skills",
      Object.keys(pack.skills)
        .map((skill) => `skill.${name}.${skill}`)
        .join(", "),
    ],
    ["models", models.join(", ")],
    ["its text", entry.vouch ? "will count as your own: you vouch for it" : "is untrusted, until you vouch for it"],
  ].filter((row): row is string[] => Boolean(row[1]));
  const rows = (all: string[][]): string =>
    table(
      all.map((row) => row.map(visible)),
      "  ",
    );
  return [
    paint("bold", `${name} ${pack.version}`),
    rows(facts),
    ...(asks.length > 0 ? [paint("bold", "It asks for"), rows(asks)] : ["It asks for no tools."]),
  ].join("\n");
}

export async function showPackDiff(before: PackFiles, after: PackFiles, paint: Paint): Promise<string> {
  const parts: string[] = [];
  for (const path of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const [was, is] = [before.get(path), after.get(path)];
    if (was && is?.equals(was)) continue;
    const [from, to] = [was ? textIn(was) : "", is ? textIn(is) : ""];
    const lines = from === undefined || to === undefined ? undefined : await showDiff(from, to);
    const body = is ? (lines ?? `(not text; ${showSize(is.length)})`) : "";
    parts.push(`${paint("bold", `${was ? (is ? "~" : "-") : "+"} ${visible(path)}`)}\n${body}`.trimEnd());
  }
  return parts.join("\n\n");
}
