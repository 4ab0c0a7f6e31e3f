/** Another client's file of servers: JSON, with the comments and trailing commas that editors allow. */
import * as jsonc from "jsonc-parser";
import type { Document, Problem } from "../../../config/document.ts";
import { CordonError } from "../../../core/errors.ts";
import type { Path } from "../../../core/json.ts";

export interface Source extends Document {
  /** Keys that are given twice. As in the other clients, the later one counts. */
  repeated: Problem[];
}

export function parseSource(name: string, text: string): Source {
  const position = (offset = 0): string => {
    const lines = text.slice(0, offset).split("\n");
    return `${name}:${lines.length}:${(lines.at(-1) as string).length + 1}`;
  };
  const errors: jsonc.ParseError[] = [];
  const root = unlessTooDeep(name, () => jsonc.parseTree(text, errors, { allowTrailingComma: true }));
  const [first] = errors;
  if (first || !root) {
    // The text is not quoted, since it could be a key.
    const what = jsonc.printParseErrorCode(first?.error ?? jsonc.ParseErrorCode.ValueExpected);
    const words = what.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
    const hint =
      what === "InvalidSymbol" ? " Look for curly or single quotes, a no-break space or a Markdown fence." : "";
    throw new CordonError("config", `${position(first?.offset)}: this is not valid JSON: ${words}.${hint}`);
  }
  const where = (path: Path): string => {
    let [node, offset] = [root, root.offset];
    for (const step of path) {
      const found = node.type === "array" ? node.children?.[step as number] : node.children?.findLast(isNamed(step));
      if (!found) break;
      [node, offset] = [found.type === "property" ? (found.children?.[1] ?? found) : found, found.offset];
    }
    return position(offset);
  };
  return unlessTooDeep(name, () => ({ value: jsonc.getNodeValue(root), where, repeated: repeatedIn(root) }));
}

/** For recursive work, which fails only by overflowing the stack. */
function unlessTooDeep<T>(name: string, work: () => T): T {
  try {
    return work();
  } catch {
    throw new CordonError("config", `${name} is nested too deeply to be read.`);
  }
}

function isNamed(key: unknown): (property: jsonc.Node) => boolean {
  return ({ children }) => children?.[0]?.value === key;
}

function repeatedIn(node: jsonc.Node, path: Path = []): Problem[] {
  if (node.type !== "object") return [];
  const seen = new Set<string>();
  return (node.children ?? []).flatMap(({ children = [] }) => {
    const [{ value: key }, value] = children as [jsonc.Node, jsonc.Node];
    const isRepeat = seen.has(key);
    seen.add(key);
    const problem = { path: [...path, key], message: `"${key}" is given twice. The earlier one is left out.` };
    return [...(isRepeat ? [problem] : []), ...repeatedIn(value, [...path, key])];
  });
}
