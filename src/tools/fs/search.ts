import ignore from "ignore";
import { z } from "zod";
import { attempt } from "../../core/errors.ts";
import { pacer } from "../../core/pace.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { View } from "../../workspace/view.ts";
import { walk } from "./list.ts";
import { readFile, textOf, viewTool, workspacePath } from "./view-tool.ts";

const MAX_MATCHES = 200;
const MAX_SHOWN_LENGTH = 2000;

// Matching takes time in proportion to the size of the pattern times the length of the text, and holds up every run
// in the process meanwhile. So both are bounded, and there is a pause after each line.
const MAX_PROGRAM_SIZE = 2000;
const MAX_SEARCHED_LENGTH = 20_000;

export function fsSearch(view: View, redactor: Redactor): Tool {
  return viewTool(view, {
    name: "fs.search",
    description: "Find the lines in the workspace's text files that match a regular expression.",
    input: z.strictObject({
      pattern: z.string().min(1).max(1000).describe("In RE2 syntax. Start it with (?i) to ignore case."),
      path: workspacePath.default("."),
      glob: z
        .string()
        .max(100)
        .regex(/^([^*]*\*+){0,3}[^*]*$/, "has more than three wildcards")
        .regex(/^(?!.*\{.*,)/, "cannot hold alternatives in braces; search for each in turn")
        .optional()
        .describe("Search only files such as *.ts or src/**/*.py."),
    }),
    effect: "read",
    async run({ pattern, path, glob }, { signal }) {
      // The model writes the pattern, so it runs on an engine that cannot be made to backtrack.
      const { RE2JS } = await import("re2js");
      const regex = RE2JS.compile(pattern);
      if (regex.programSize() > MAX_PROGRAM_SIZE) throw new Error("The pattern is too large.");
      const wanted = glob ? ignore({ allowRelativePaths: true }).add(glob) : undefined;
      const matches: { path: string; line: number; text: string }[] = [];
      const pace = pacer(signal);
      for (const entry of walk(view, path)) {
        await pace();
        if (entry.kind !== "file" || (wanted && !wanted.ignores(entry.path))) continue;
        const content = attempt(() => textOf(readFile(view, entry.path)));
        if (!content) continue;
        // Only redacted text is ever matched, or a search could spell out a secret one letter at a time.
        const lines = redactor
          .text(content)
          .replace(/\r?\n$/, "")
          .split(/\r?\n/);
        for (const [index, text] of lines.entries()) {
          await pace();
          if (!regex.test(text.slice(0, MAX_SEARCHED_LENGTH))) continue;
          if (matches.length === MAX_MATCHES) return { matches, more: true };
          matches.push({ path: entry.path, line: index + 1, text: text.slice(0, MAX_SHOWN_LENGTH).toWellFormed() });
        }
      }
      return { matches, more: false };
    },
  });
}
