import { stripVTControlCharacters } from "node:util";
import type { Terminal } from "./terminal.ts";
import { folded, widthOf } from "./views/wrap.ts";

/** Asks until one of the keys is typed. Resolves to nothing at the end of input. */
export async function pick<T>(terminal: Terminal, choices: Record<string, [label: string, T]>): Promise<T | undefined> {
  const items = Object.entries(choices).map(([key, [label]]) => `${terminal.paint("bold", `[${key}]`)} ${label}`);
  const width = widthOf(process.stderr);
  const fits = stripVTControlCharacters(items.join("  ")).length <= width;
  for (;;) {
    terminal.note(folded(items.join(fits ? "  " : "\n"), width));
    const typed = (await terminal.ask("> "))?.trim().toLowerCase();
    if (typed === undefined) return undefined;
    const key = typed === "yes" || typed === "no" ? typed.charAt(0) : typed;
    if (Object.hasOwn(choices, key)) return choices[key]?.[1];
  }
}
