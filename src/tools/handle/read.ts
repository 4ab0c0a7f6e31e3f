import { z } from "zod";
import { asText, type Json } from "../../core/json.ts";
import { Carrying } from "../../gate/carrying.ts";
import { fieldOf } from "../../gate/handles.ts";
import type { Tool } from "../../gate/tool.ts";
import { defineComposite } from "../define.ts";

export const HANDLE_READ = "handle.read";

/** Characters on each side of a match. */
const AROUND = 100;

/** `pageLength` says how many characters the reader has room for. */
export function handleRead(pageLength: () => number): Tool {
  return defineComposite({
    name: HANDLE_READ,
    description: "Read a page of the text that a handle stands for, or search it.",
    input: z.strictObject({
      handle: z.string(),
      offset: z.int().min(0).default(0).describe("The character to start at."),
      search: z.string().min(1).max(200).optional().describe("Plain text to find, in any letter case."),
    }),
    isVerbatim: true,
    async compose({ handle, offset, search }, { gate }) {
      const [name = "", ...path] = handle.replace(/^\{\{|\}\}$/g, "").split(".");
      const held = gate.handles.find(name);
      if (!held) throw new Error(`${handle} stands for nothing.`);
      const part = path.reduce(fieldOf, held.value as Json | undefined);
      // Even that a field is missing says something of what is held, so this is no unlabelled error.
      if (part === undefined) return new Carrying("[It has no such field.]", held.labels);
      const [text, length] = [asText(part), pageLength()];
      const found = search === undefined ? pageOf(text, offset, length) : matchesIn(text, offset, search, length);
      return new Carrying(found.toWellFormed(), held.labels);
    },
  });
}

function pageOf(text: string, offset: number, length: number): string {
  if (offset >= text.length) return `[It has only ${text.length} characters.]`;
  const splitsAPair = (text.codePointAt(offset + length - 1) ?? 0) > 0xffff;
  const end = offset + length + Number(splitsAPair);
  const more = `\n[${text.length - end} more characters; read on with offset ${end}]`;
  return text.slice(offset, end) + (end < text.length ? more : "");
}

function matchesIn(text: string, offset: number, search: string, length: number): string {
  const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  pattern.lastIndex = offset;
  let found = "";
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const [start, end] = [Math.max(0, match.index - AROUND), pattern.lastIndex + AROUND];
    if (found && found.length + end - start > length)
      return `${found}[more matches; search on with offset ${match.index}]`;
    found += `[offset ${start}] ${text.slice(start, end)}\n`;
    pattern.lastIndex = Math.max(pattern.lastIndex, end - search.length);
  }
  return found || "[No match.]";
}
