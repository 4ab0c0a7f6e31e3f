/** Changes to a workflow's YAML, from text to text. Its comments stay, and so does the form of every line left alone. */
import * as yaml from "yaml";
import { attempt } from "../../src/core/errors.ts";
import { isObject, type Json, type JsonObject, type Path } from "../../src/core/json.ts";

const STYLE = { lineWidth: 0, flowCollectionPadding: false } as const;

export type Edit = (document: yaml.Document) => void;

/** Gives nothing for text that cannot be drawn: it does not parse, or uses an anchor from elsewhere in the file. */
export function read(text: string): JsonObject | undefined {
  const value = attempt(() => yaml.parse(text, { merge: true, logLevel: "error" }) ?? {});
  return isObject(value) ? value : undefined;
}

export function valueAt(value: Json | undefined, [key, ...rest]: Path): Json | undefined {
  if (key === undefined) return value;
  // One step may stand for a list.
  if (typeof key === "number") return valueAt([value ?? []].flat()[key], rest);
  return isObject(value) && Object.hasOwn(value, key) ? valueAt(value[key], rest) : undefined;
}

export function edited(text: string, edit: Edit): string {
  const document: yaml.Document = yaml.parseDocument(text, { merge: true });
  const lines = text.split("\n");
  edit(document);
  const printed = document.toString(STYLE);
  const squeezed = (line: string): string => line.search(/\S/) + line.replaceAll(" ", "");
  const originals = new Map(lines.map((line) => [squeezed(line), line]));
  const kept = printed
    .split("\n")
    .map((line) => originals.get(squeezed(line)) ?? line)
    .join("\n");
  return JSON.stringify(read(kept)) === JSON.stringify(read(printed)) ? kept : printed;
}

export function set(path: Path, value: Json | undefined): Edit {
  return (document) => {
    listsAlong(document, path);
    const old = document.getIn(path, true);
    if (value === undefined) {
      if (old !== undefined) document.deleteIn(path);
    } else if (yaml.isScalar(old) && typeof old.value === "string" && typeof value === "string") old.value = value;
    else {
      const { comment, commentBefore } = yaml.isNode(old) ? old : ({} as yaml.Node);
      const flow = yaml.isCollection(old) && old.items.length > 0 && old.flow;
      document.setIn(path, Object.assign(document.createNode(value, { flow }), { comment, commentBefore }));
    }
  };
}

export function insert(at: Path, step: JsonObject): Edit {
  return (document) =>
    listAt(document, at.slice(0, -1)).items.splice(at.at(-1) as number, 0, document.createNode(step));
}

export function remove(path: Path): Edit {
  return (document) => listAt(document, path.slice(0, -1)).items.splice(path.at(-1) as number, 1);
}

/** `to` is where the slot is before the step has left its place. */
export function move(from: Path, to: Path): Edit {
  return (document) => {
    const [source, target] = [listAt(document, from.slice(0, -1)), listAt(document, to.slice(0, -1))];
    const index = from.at(-1) as number;
    const slot = to.at(-1) as number;
    const taken = source.items.splice(index, 1);
    target.items.splice(source === target && slot > index ? slot - 1 : slot, 0, ...taken);
  };
}

/** Throws for an alias, since a change to it would be a change to every use of its anchor. */
export function editableAt(document: yaml.Document, path: Path): unknown {
  const node = document.getIn(path, true);
  if (yaml.isAlias(node)) throw new Error(`This comes from the anchor ${node.source}. Change it in the YAML.`);
  return node;
}

export function listAt(document: yaml.Document, path: Path): yaml.YAMLSeq {
  listsAlong(document, [...path, 0]);
  const list = document.getIn(path, true) as yaml.YAMLSeq;
  const [first] = list.items;
  // The parser gives the comment above a list's first item to the list.
  if (list.commentBefore && yaml.isNode(first) && !first.commentBefore) {
    [first.commentBefore, list.commentBefore] = [list.commentBefore, undefined];
  }
  list.flow &&= list.items.length > 0;
  return list;
}

/** Makes a list wherever the path takes an item of something that is not one yet. */
export function listsAlong(document: yaml.Document, path: Path): void {
  for (const [i, key] of path.entries()) {
    const node = editableAt(document, path.slice(0, i));
    // A key such as 1 or true is text in a path.
    for (const { key: own } of yaml.isMap(node) ? node.items : [])
      if (yaml.isScalar(own) && String(own.value) === key) own.value = key;
    if (typeof key === "number" && !yaml.isSeq(node)) {
      document.setIn(path.slice(0, i), Object.assign(new yaml.YAMLSeq(), { items: yaml.isMap(node) ? [node] : [] }));
    } else if (yaml.isScalar(node)) document.setIn(path.slice(0, i), new yaml.YAMLMap());
  }
}

export function inline(value: Json): string {
  return yaml
    .stringify(value, { ...STYLE, collectionStyle: JSON.stringify(value).length < 40 ? "flow" : "any" })
    .trimEnd();
}
