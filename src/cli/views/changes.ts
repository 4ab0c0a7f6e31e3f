import { type Change, type Entry, notable } from "../../core/change.ts";
import { quoted, visible } from "../../core/printable.ts";
import type { Diff } from "../../runtime/changes.ts";
import { renames } from "../../workspace/patch.ts";
import type { Paint, Style } from "../terminal.ts";
import { table } from "./table.ts";
import { counted } from "./usage.ts";

/** One row for each change. Those that need a closer look come last, next to the question. */
export function showChanges(changes: readonly Change[], paint: Paint): string {
  const moved = renames(changes);
  const movedAway = new Set(moved.values());
  const isMarked = ({ caution, conflict }: Change): number => Number(Boolean(caution || conflict));
  const rows = notable(changes)
    .filter((change) => !movedAway.has(change.path) || isMarked(change))
    .sort((a, b) => isMarked(a) - isMarked(b))
    .map(({ path, before, after, caution, conflict }) => {
      const from = moved.get(path);
      const [style, what]: [Style, string] = from
        ? ["cyan", "moved"]
        : !before
          ? ["green", "added"]
          : after
            ? ["yellow", "changed"]
            : ["red", "deleted"];
      const name = visible(`${from ? `${from} → ` : ""}${path}${(after ?? before)?.kind === "directory" ? "/" : ""}`);
      const marks = [caution, conflict && "you have changed this too"]
        .filter(Boolean)
        .map((mark) => paint("bold", paint("red", `! ${mark}`)));
      return [paint(style, what), [name, ...(from ? [] : details(before, after)), ...marks].join("  ")];
    });
  return table(rows, "    ");
}

function details(before: Entry | undefined, after: Entry | undefined): string[] {
  if (after?.kind === "link") return [`(a link to ${quoted(after.target)})`];
  if (after?.kind !== "file") return [];
  const [was, is] = [before?.kind === "file" ? before.mode : undefined, after.mode];
  const isUsual = was === undefined ? (is & 0o113) === 0 : was === is;
  return isUsual ? [] : [`(mode ${was === undefined ? "" : `${was.toString(8)} → `}${is.toString(8)})`];
}

export function showStaged(diff: Pick<Diff, "files" | "changes">, paint: Paint): string {
  return [...showPatch(diff, paint), "", showChanges(diff.changes, paint)].join("\n");
}

export function showUndone(changes: readonly Change[], paint: Paint): string {
  return `${showChanges(changes, paint)}\nPut back ${counted(notable(changes).length, "path")}.`;
}

const STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", "\\": "dim" };

/** The patch for a person. Nothing in a file can hide in it or move the cursor, and a binary file is only named. */
export function showPatch({ files }: Pick<Diff, "files">, paint: Paint): string[] {
  const readable = (line: string): string =>
    line
      .split("\t")
      .map(visible)
      .join("\t")
      .replace(/\\u000d$/, "␍");
  return files.flatMap(({ header, lines }) => [
    ...header.map((line) => paint("bold", line)),
    ...(lines?.map((line) =>
      line[0] === " " ? readable(line) : paint(STYLES[line.charAt(0)] as Style, readable(line)),
    ) ?? [paint("yellow", "A binary file: its content is not shown.")]),
  ]);
}
