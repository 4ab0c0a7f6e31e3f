/** A check's report as a Mermaid flowchart: the steps in order, and over them the ways that untrusted data steers. */
import { shorten, visible } from "../../core/printable.ts";
import type { Call, Report } from "../../workflow/check/report.ts";
import { showProblem, showVerdict } from "./flows.ts";

const STYLES = [
  "classDef source stroke:#c62828,stroke-width:2px",
  "classDef asks fill:#ffe082,color:#000",
  "classDef problem fill:#ffcdd2,color:#000",
];

export function showMermaid({ nodes, entries, problems }: Report): string {
  const ids = new Map<string, string>();
  const idOf = (key: string): string => ids.get(key) ?? (ids.set(key, `n${ids.size}`).get(key) as string);
  const calls = entries.flatMap((entry) => entry.calls);
  const keyOf = ({ node, tool, chosen_by }: Call): string => (chosen_by === "step" ? node : `${node} ${tool}`);
  const verdicts = new Map<string, Set<string>>();
  for (const call of calls)
    verdicts.set(keyOf(call), (verdicts.get(keyOf(call)) ?? new Set<string>()).add(showVerdict(call)));
  const box = (key: string, label: string): string => {
    const verdict = [...(verdicts.get(key) ?? [])].join(" or ");
    return `${idOf(key)}["${text(label)}${verdict && `<br>${verdict}`}"]${/ask\b/.test(verdict) ? ":::asks" : ""}`;
  };

  const lines = new Set(problems.map((problem, i) => `p${i}["${text(showProblem(problem))}"]:::problem`));
  const edges = new Set<string>();
  for (const { id, label, after, under, senders = [], runs, children = [] } of nodes) {
    lines.add(box(id, label));
    if (after) edges.add(`${idOf(after)} -->${under ? `|"${text(under)}"|` : ""} ${idOf(id)}`);
    for (const sender of senders) edges.add(`${idOf(sender)} --> ${idOf(id)}`);
    if (runs) edges.add(`${idOf(id)} -.-> ${idOf(runs)}`);
    for (const child of children) edges.add(`${idOf(id)} -.->|"delegates"| ${idOf(child)}`);
  }
  const [untrusted, sources] = [new Set<string>(), new Set<string>()];
  for (const call of calls) {
    if (call.chosen_by !== "step") {
      lines.add(box(keyOf(call), call.tool));
      for (const route of call.routes) {
        const own = route.slice(route.findLastIndex(({ node }) => node !== call.node) + 1).map(({ tool }) => tool);
        edges.add(`${idOf(call.node)} -.->${own.length > 0 ? `|"${text(own.join(", "))}"|` : ""} ${idOf(keyOf(call))}`);
      }
    }
    for (const { hops } of call.paths) {
      const way = [...hops.map(({ node }) => node), keyOf(call)].map(idOf);
      sources.add(way[0] as string);
      for (const [i, to] of way.entries())
        if (i > 0 && to !== way[i - 1]) untrusted.add(`${way[i - 1]} ==>|untrusted| ${to}`);
    }
  }
  const marks = [
    `linkStyle ${[...untrusted].map((_, i) => edges.size + i).join(",")} stroke:#c62828`,
    `class ${[...sources].join(",")} source`,
  ];
  const body = [...lines, ...edges, ...untrusted, ...STYLES, ...(untrusted.size > 0 ? marks : [])];
  return ["flowchart TD", ...body.map((line) => `  ${line}`)].join("\n");
}

/** Mermaid reads HTML, Markdown and directives even between quotes, so all but plain characters become entities. */
function text(label: string): string {
  return shorten(visible(label), 300).replace(
    /(?!: )[^\p{L}\p{N} .,-]/gu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
