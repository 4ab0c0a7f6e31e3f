/** The lines of a file that hold one workflow or pack, to be edited apart from the rest and put back. */
import * as yaml from "yaml";
import type { Path } from "../core/json.ts";

export interface Passage {
  /** Without the indentation that it has in the file. It is empty for a workflow that does not exist yet. */
  text: string;
  /** The lines that come before it, and the spaces before each of its own. */
  line: number;
  indent: number;
  /** The whole file, with this in its place. */
  replaced(text: string): string;
}

export function wholeFile(text: string): Passage {
  return { text, line: 0, indent: 0, replaced: (next) => `${withoutLastBreaks(next)}\n` };
}

/** Every other line stays as it is, unless the way to the workflow is written in braces. */
export function passageOf(file: string, name: string, section = "workflows"): Passage {
  const source = withRoomFor(file, name, section);
  const lines = source.split("\n");
  const { key, last, indent } = extentOf(source, [section, name]);
  const [before, after] = [lines.slice(0, key + 1), lines.slice(last + 1)];
  const own = lines.slice(key + 1, last + 1).map((line) => line.replace(new RegExp(`^ {0,${indent}}`), ""));
  const indented = (line: string): string => line && " ".repeat(indent) + line;
  return {
    text: own.length > 0 ? `${own.join("\n")}\n` : "",
    line: key + 1,
    indent,
    replaced: (text) => [...before, ...withoutLastBreaks(text).split("\n").map(indented), ...after].join("\n"),
  };
}

/** Spaces at the end may belong to a block of text. */
function withoutLastBreaks(text: string): string {
  return text.replace(/(?<!\n)\n+$/, "");
}

/** The file, with a line of its own for the workflow's key, and whatever the workflow holds below that. */
function withRoomFor(file: string, name: string, section: string): string {
  const document = yaml.parseDocument(file, { merge: true });
  const isBlock = (node: unknown): boolean => yaml.isMap(node) && !node.flow;
  const isBlank = (node: unknown): boolean => node === undefined || (yaml.isScalar(node) && node.source === "");
  const [all, own] = [document.getIn([section], true), document.getIn([section, name], true)];
  const isAmenable = (node: unknown): boolean => isBlank(node) || isBlock(node);
  if (!isBlock(document.contents) || !isAmenable(all) || !isAmenable(own))
    return withRoomFor(inBlocks(document, name, section), name, section);
  if (own !== undefined) return file;
  if (all === undefined) {
    const end = /^\.\.\./m.exec(file)?.index ?? file.length;
    return `${file.slice(0, end).trimEnd()}\n\n${section}:\n  ${name}:\n${file.slice(end)}`;
  }
  const { last, indent } = extentOf(file, [section]);
  return file
    .split("\n")
    .toSpliced(last + 1, 0, `${" ".repeat(indent)}${name}:`)
    .join("\n");
}

function inBlocks(document: yaml.Document, name: string, section: string): string {
  for (const path of [[], [section], [section, name]]) {
    const node = document.getIn(path, true);
    if (yaml.isAlias(node)) document.setIn(path, document.createNode(node.toJS(document)));
    else if (yaml.isMap(node) && node.items.length > 0) node.flow = false;
    else if (node !== undefined) document.deleteIn(path);
  }
  yaml.visit(document.getIn([section, name], true) as yaml.Node, {
    Collection(_key, node, above) {
      // Its list of steps, and each of them.
      if (above.length <= 3) node.flow = node.items.length === 0;
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** The lines of a key and of the end of its value, with the comments that are indented below it. */
function extentOf(source: string, path: Path): { key: number; last: number; indent: number } {
  const counter = new yaml.LineCounter();
  const holder = yaml.parseDocument(source, { lineCounter: counter }).getIn(path.slice(0, -1), true) as yaml.YAMLMap;
  const pair = holder.items.find(({ key }) => String(key) === path.at(-1)) as yaml.Pair<
    yaml.ParsedNode,
    yaml.ParsedNode
  >;
  const { line, col } = counter.linePos(pair.key.range[0]);
  const lines = source.split("\n");
  let last = line - 1;
  for (let i = line; i < lines.length; i++) {
    const depth = (lines[i] as string).search(/\S/);
    if (depth >= col) last = i;
    else if (depth >= 0 && lines[i]?.[depth] !== "#") break;
  }
  const first = yaml.isMap(pair.value) ? counter.linePos(pair.value.range[0]).col : col + 2;
  return { key: line - 1, last, indent: first - 1 };
}
