import { diffArrays } from "diff";

/** `text`, with the old byte order mark. A line that is unchanged keeps its ending, and a new one ends as the one above. */
export function withEndsOf(old: string, text: string): string {
  const mark = old.startsWith("\uFEFF") ? "\uFEFF" : "";
  const linesOf = (all: string): string[] => all.split(/(?<=\n|\r(?!\n))/);
  const before = linesOf(old.slice(mark.length));
  const endOf = (line = ""): string => /\r\n?$/.exec(line)?.[0] ?? "\n";
  const plain = before.map((line) => line.replace(/\r\n?$/, "\n"));
  let at = 0;
  const lines = diffArrays(plain, linesOf(text)).flatMap(({ added, removed, value }) => {
    if (added) return value.map((line) => line.replace("\n", endOf(before[Math.max(0, at - 1)])));
    at += value.length;
    return removed ? [] : before.slice(at - value.length, at);
  });
  return mark + lines.join("");
}
