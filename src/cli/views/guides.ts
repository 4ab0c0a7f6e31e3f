import { SKILL_FILE } from "../../config/skills.ts";
import { showDiff } from "../../core/diff.ts";
import { child } from "../../core/paths.ts";
import { visible } from "../../core/printable.ts";
import type { Guide } from "../../tools/skill/guides.ts";
import type { Paint } from "../terminal.ts";

/** What the operator is about to trust: the instructions of a new guide, and what is different in a changed one. */
export async function showUntrustedGuides(guides: readonly Guide[], paint: Paint): Promise<string> {
  const lines: string[] = [];
  for (const { path, skill, state, before, snapshot } of guides) {
    if (state === "trusted") continue;
    lines.push("", paint("bold", `${visible(path)} ${state === "changed" ? "has changed" : "is new"}`));
    const main = skill ? child(path, SKILL_FILE) : path;
    for (const file of new Set([main, ...Object.keys({ ...before, ...snapshot })])) {
      if (before[file] === snapshot[file]) continue;
      const [was, is] = [textOf(before[file]), textOf(snapshot[file])];
      const isShown = is !== "" && is !== was && (state === "changed" || file === main);
      const mark = `${before[file] ? "changed" : "new"}${isShown ? "" : ", and not shown here"}`;
      if (skill || !isShown) lines.push(`${visible(file)} (${snapshot[file] ? mark : "gone"})`);
      if (isShown) lines.push(await showDiff(was, is));
    }
  }
  return lines.join("\n");
}

/** It is empty for a file that is large, or is not text. */
function textOf(entry = ""): string {
  return entry.slice(entry.indexOf("\n") + 1);
}
