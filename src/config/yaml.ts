import * as yaml from "yaml";
import { CordonError, messageOf } from "../core/errors.ts";
import { isObject, type Path } from "../core/json.ts";
import type { Document } from "./document.ts";

const MAX_DEPTH = 64;
const MAX_ALIASES = 1000;
/** Roughly the characters that the document may come to with every alias written out. */
const MAX_EXPANDED = 4 * 1024 * 1024;

type Fail = (offset: number | undefined, message: string) => never;

/** Parses one YAML document, keeping the position of everything in it. */
export function yamlDocument(name: string, text: string): Document {
  const lines = new yaml.LineCounter();
  const position = (offset = 0): string => {
    const { line, col } = lines.linePos(offset);
    return `${name}:${line}:${col}`;
  };
  const fail: Fail = (offset, message) => {
    throw new CordonError("config", `${position(offset)}: ${message}`);
  };

  const composer = new yaml.Composer({ merge: true, uniqueKeys: false, resolveKnownTags: false, logLevel: "error" });
  const [document, second] = composer.compose(tokenise(text, lines, fail), true, text.length);
  const { contents, errors, warnings } = document as yaml.Document.Parsed;
  if (text.includes("\0")) fail(text.indexOf("\0"), "this is not UTF-8 text. Save the file as UTF-8.");
  const [error] = [...errors, ...warnings];
  // After a colon the parser quotes the input, which could be a pasted password.
  if (error) fail(error.pos[0], `${error.message.replace(/(?<=\w): .*/s, "")}.${hintFor(text, error)}`);
  if (second?.contents && !(yaml.isScalar(second.contents) && second.contents.value === null)) {
    fail(second.range[0], "a second document starts here. Keep to one.");
  }

  const targets = resolveAliases(contents, fail);
  try {
    return {
      value: unshared(document?.toJS({ maxAliasCount: -1 })),
      where: (path, part = "value") => position(offsetOf(contents, path, part, targets)),
    };
  } catch (cause) {
    return fail(0, `${messageOf(cause)}.`);
  }
}

/** Depth is checked token by token, before anything recurses into the input. */
function* tokenise(text: string, lines: yaml.LineCounter, fail: Fail): Generator<yaml.CST.Token> {
  const parser = new yaml.Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new yaml.Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH) fail(parser.offset, `nested more than ${MAX_DEPTH} levels deep.`);
  }
  yield* parser.end();
}

const NO_BREAK_SPACE = "Replace the no-break space with a plain one.";

function hintFor(text: string, { code, message, pos: [at, end] }: yaml.YAMLError): string {
  if (code === "TAB_AS_INDENT") return " Indent with spaces.";
  if (code === "BLOCK_AS_IMPLICIT_KEY") return ' Check the indentation, and quote text that holds ": ".';
  if (code === "BAD_DQ_ESCAPE") return " Put text with backslashes in single quotes.";
  if (text.startsWith("```", at)) return " Remove the Markdown fence.";
  if (text.startsWith("<<<<<<<", at)) return " Resolve the merge conflict.";
  if (text.slice(at, end).includes("\u00a0")) return ` ${NO_BREAK_SPACE}`;
  if (/[*@`!%]/.test(text.charAt(at)) || text.startsWith("${", at - 1)) return " Put the value in quotes.";
  if (text.charAt(at) === ",") return " Remove the comma.";
  return message.startsWith("Implicit") ? ' Is a space missing after a ":" or a "-"?' : "";
}

/** An alias gives its anchor's own object, and loading changes entries in place: each use needs a copy. */
function unshared(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshared);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, unshared(part)]))
    : value;
}

type Targets = Map<unknown, yaml.Node>;

/** Finds each alias's anchor, and refuses repeated keys and whatever would be huge once expanded. */
function resolveAliases(root: unknown, fail: Fail): Targets {
  const targets: Targets = new Map();
  const anchors = new Map<string, { node: yaml.Node; size: number; depth: number }>();

  const measure = (node: unknown): { size: number; depth: number } => {
    if (!yaml.isNode(node)) return { size: 1, depth: 0 };
    const at = node.range?.[0];
    if (yaml.isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor) fail(at, "this alias has no complete anchor before it. If it is a pattern, put it in quotes.");
      if (targets.set(node, anchor.node).size > MAX_ALIASES) fail(at, `more than ${MAX_ALIASES} aliases.`);
      return anchor;
    }
    if (yaml.isScalar(node)) checkScalar(node, fail);
    if (node.anchor) anchors.delete(node.anchor);
    const total = { size: yaml.isScalar(node) ? String(node.value).length + 1 : 1, depth: 0 };
    for (const item of yaml.isCollection(node) ? node.items : []) {
      for (const child of (yaml.isPair(item) ? [item.key, item.value] : [item]).map(measure)) {
        total.size += child.size;
        total.depth = Math.max(total.depth, child.depth + 1);
      }
    }
    if (yaml.isMap(node)) checkKeys(node, targets, fail);
    if (total.size > MAX_EXPANDED) fail(at, "the aliases here expand to more than 4 MiB.");
    if (total.depth > MAX_DEPTH) fail(at, `nested more than ${MAX_DEPTH} levels deep.`);
    if (node.anchor) anchors.set(node.anchor, { node, ...total });
    return total;
  };
  measure(root);
  return targets;
}

/** Refuses what YAML would take for something other than was meant. */
function checkScalar({ tag, type, source = "", range }: yaml.Scalar, fail: Fail): void {
  // In `if: ! x`, the `!` is a tag, and the condition would be left with the opposite meaning.
  if (tag === "!") fail(range?.[0], 'YAML drops the "!" before this. Put the value in quotes, with the "!".');
  if (type === "PLAIN" && /^([\w-]+:|-)?\u00a0/.test(source)) {
    fail(range?.[0], `a no-break space does not count as a space here. ${NO_BREAK_SPACE}`);
  }
}

function checkKeys(map: yaml.YAMLMap, targets: Targets, fail: Fail): void {
  const seen = new Set<string>();
  const target = (node: unknown): unknown => targets.get(node) ?? node;
  for (const { key, value } of map.items) {
    if (!yaml.isScalar(key)) fail((key as yaml.Node | null)?.range?.[0], "a key must be text. Are quotes missing?");
    if (typeof key.value === "symbol") {
      const source = target(value);
      if ((yaml.isSeq(source) ? source.items.map(target) : [source]).every(yaml.isMap)) continue;
      fail(key.range?.[0], '"<<" takes a mapping or a list of mappings, such as *defaults.');
    }
    const name = String(key.value);
    // A case of a switch that is written as null or 007 would otherwise become "" or "7", and never be taken.
    if (key.value === null && key.source) key.value = name;
    if (typeof key.value === "number" && key.source !== name) {
      fail(key.range?.[0], `YAML reads this key as the number ${name}. Put it in quotes.`);
    }
    if (name === "__proto__") fail(key.range?.[0], '"__proto__" cannot be a key.');
    if (seen.has(name)) fail(key.range?.[0], `the key "${name}" is given twice.`);
    seen.add(name);
  }
}

/** Follows `path` as far as the document goes, through aliases and merge keys. */
function offsetOf(root: unknown, path: Path, part: "key" | "value", targets: Targets): number | undefined {
  const findPair = (from: unknown, name: string): yaml.Pair | undefined => {
    const node = targets.get(from) ?? from;
    if (yaml.isSeq(node)) return node.items.map((item) => findPair(item, name)).find(Boolean);
    if (!yaml.isMap(node)) return undefined;
    const keyOf = (pair: yaml.Pair): unknown => (pair.key as yaml.Scalar).value;
    const merges = node.items.filter((pair) => typeof keyOf(pair) === "symbol");
    const own = node.items.find((pair) => String(keyOf(pair)) === name);
    return own ?? merges.map((pair) => findPair(pair.value, name)).find(Boolean);
  };

  let [key, value]: unknown[] = [root, root];
  for (const step of path) {
    const node = targets.get(value) ?? value;
    // A single item may stand for a list.
    if (step === 0 && !yaml.isSeq(node)) continue;
    const item = yaml.isSeq(node) ? node.items[Number(step)] : undefined;
    const pair = item ? { key: item, value: item } : findPair(node, String(step));
    if (!pair) return (key as yaml.Node | null)?.range?.[0];
    [key, value] = [pair.key, pair.value];
  }
  return ((part === "key" ? key : (value ?? key)) as yaml.Node | null)?.range?.[0];
}
