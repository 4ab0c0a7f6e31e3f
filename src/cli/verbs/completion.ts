import { text } from "node:stream/consumers";
import { visible } from "../../core/printable.ts";
import { BASH, FISH, ZSH } from "../completion/scripts.ts";
import { suggestions } from "../completion/suggest.ts";
import { buildProgram } from "../program.ts";
import type { Session } from "../session.ts";

export const bash = async ({ terminal }: Session): Promise<void> => terminal.print(BASH);
export const zsh = async ({ terminal }: Session): Promise<void> => terminal.print(ZSH);
export const fish = async ({ terminal }: Session): Promise<void> => terminal.print(FISH);

/** A line for each suggestion: the word, a tab, and what it is. */
export async function suggest({ terminal, env }: Session): Promise<void> {
  const program = buildProgram(async () => terminal);
  for (const { word, about } of await suggestions(program, await text(process.stdin), env)) {
    terminal.print(`${word}\t${visible(about)}`);
  }
}
