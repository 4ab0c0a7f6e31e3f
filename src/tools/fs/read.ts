import { z } from "zod";
import type { Tool } from "../../gate/tool.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { View } from "../../workspace/view.ts";
import { readFile, textOf, viewTool, workspacePath } from "./view-tool.ts";

/** Well under the length at which the gate cuts a result, which would lose the note on how to read on. */
const MAX_PAGE_LENGTH = 100_000;

export function fsRead(view: View, redactor: Redactor): Tool {
  return viewTool(view, {
    name: "fs.read",
    description: "Read a text file in the workspace.",
    input: z.strictObject({
      path: workspacePath,
      offset: z.int().min(1).default(1).describe("The first line to read."),
      limit: z.int().min(1).default(2000).describe("How many lines to read."),
    }),
    effect: "read",
    run({ path, offset, limit }) {
      const text = textOf(readFile(view, view.resolve(path), path));
      if (text === undefined) throw new Error(`${path} is not a text file.`);
      // Redacted whole, because a few lines from the middle of a private key look like nothing.
      const lines = redactor.text(text).split(/(?<=\n)/);
      if (offset > lines.length) throw new Error(`${path} has only ${lines.length} lines.`);
      return pageOf(lines, offset, limit);
    },
  });
}

function pageOf(lines: readonly string[], offset: number, limit: number): string {
  let [page, next] = ["", offset];
  for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
    if (page && page.length + line.length > MAX_PAGE_LENGTH) break;
    page += line;
    next++;
  }
  if (page.length > MAX_PAGE_LENGTH) {
    page = `${page.slice(0, MAX_PAGE_LENGTH).toWellFormed()}\n[line ${offset} is cut after ${MAX_PAGE_LENGTH} characters]\n`;
  }
  const rest = lines.length - next + 1;
  return rest > 0 ? `${page}[${rest} more lines; read on with offset ${next}]` : page;
}
