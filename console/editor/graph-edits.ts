/** Changes to a graph, each of which leaves its edges, `start` and `end` naming the nodes that there are. */
import * as yaml from "yaml";
import type { Path } from "../../src/core/json.ts";
import { type Edit, editableAt, insert, listAt, listsAlong, set } from "./edits.ts";

const ROLES = ["start", "end"] as const;

const isNamed = (node: unknown, name: string): node is yaml.Scalar => yaml.isScalar(node) && `${node.value}` === name;

export function addNode(graph: Path, name: string): Edit {
  return (document) => {
    requireFree(document, graph, name);
    const nodes = nodesOf(document, graph);
    if (nodes.items.length === 0) setRole(graph, "start", name, true)(document);
    nodes.flow &&= nodes.items.length > 0;
    nodes.add(document.createPair(name, []));
  };
}

export function addEdge(graph: Path, from: string, to: string): Edit {
  return (document) => {
    const { length } = listAt(document, [...graph, "edges"]).items;
    insert([...graph, "edges", length], { from, to })(document);
  };
}

export function removeNode(graph: Path, name: string): Edit {
  return (document) => {
    const nodes = nodesOf(document, graph);
    // The parser gives the comment above a mapping's first key to the mapping.
    if (isNamed(nodes.items[0]?.key, name)) nodes.commentBefore = undefined;
    nodes.items = nodes.items.filter(({ key }) => !isNamed(key, name));
    for (const role of ROLES) setRole(graph, role, name, false)(document);
    if (!document.hasIn([...graph, "edges"])) return;
    const edges = listAt(document, [...graph, "edges"]);
    edges.items = edges.items.filter((edge) => !endsOf(edge).some((end) => isNamed(end, name)));
  };
}

export function renameNode(graph: Path, name: string, next: string): Edit {
  return (document) => {
    requireFree(document, graph, next);
    const mentions = [
      ...nodesOf(document, graph).items.map(({ key }) => key),
      ...ROLES.flatMap((role) => itemsAt(document, [...graph, role])),
      ...itemsAt(document, [...graph, "edges"]).flatMap(endsOf),
    ];
    for (const mention of mentions) if (isNamed(mention, name)) mention.value = next;
  };
}

export function setRole(graph: Path, role: (typeof ROLES)[number], name: string, isOn: boolean): Edit {
  return (document) => {
    const path = [...graph, role];
    const old = itemsAt(document, [...graph, role]);
    if (old.some((item) => isNamed(item, name)) === isOn) return;
    const items = isOn ? [...old, document.createNode(name)] : old.filter((item) => !isNamed(item, name));
    const list = document.getIn(path, true);
    if (items.length === 0 && role === "end") document.deleteIn(path);
    else if (yaml.isSeq(list)) list.items = items;
    else set(path, items.map(String))(document);
  };
}

/** A node that is written as its steps alone must have them under `do` before it can have anything else. */
export function spellOut(node: Path): Edit {
  return (document) => {
    listsAlong(document, node);
    const steps = document.getIn(node, true);
    if (!yaml.isMap(steps) || !steps.has("do")) document.setIn(node, document.createNode({ do: steps }));
  };
}

function nodesOf(document: yaml.Document, graph: Path): yaml.YAMLMap {
  const path = [...graph, "nodes"];
  listsAlong(document, [...path, ""]);
  if (!yaml.isMap(document.getIn(path))) document.setIn(path, new yaml.YAMLMap());
  return document.getIn(path) as yaml.YAMLMap;
}

function requireFree(document: yaml.Document, graph: Path, name: string): void {
  if (name === "") throw new Error("A node needs a name.");
  if (nodesOf(document, graph).items.some(({ key }) => isNamed(key, name)))
    throw new Error("This graph has a node of that name. Choose another.");
}

/** One item may stand for a list. */
function itemsAt(document: yaml.Document, path: Path): unknown[] {
  const node = editableAt(document, path);
  if (yaml.isSeq(node)) return node.items;
  return document.getIn(path) === undefined ? [] : [node];
}

function endsOf(edge: unknown): unknown[] {
  return yaml.isMap(edge) ? [edge.get("from", true), edge.get("to", true)] : [];
}
