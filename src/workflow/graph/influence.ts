/**
 * Who has had a say in which nodes run, and in what their inboxes hold. A decision marks all that it could have changed,
 * whichever way it went. A run and the static check both go by this.
 */
import { type Edge, type Graph, nodeIn } from "../../config/graph.ts";
import { has, join, LABELS, type Labels, NO_LABELS } from "../../core/labels.ts";
import type { Marks } from "../../core/marks.ts";
import { type Group, groupsOf } from "./topology.ts";

export class Influence {
  readonly groups: Group[];
  readonly #graph: Graph;
  readonly #edges = new Map<string, Edge[]>();
  readonly #groupOf: Map<string, Group>;
  readonly #control = new Map<string, Labels>();
  readonly #count = new Map<string, Labels>();
  readonly #flags = new Map<string, Labels>();
  readonly #form = new Map<string, Labels>();

  constructor(graph: Graph) {
    const { nodes, edges } = graph;
    this.#graph = graph;
    this.groups = groupsOf(Object.keys(nodes), edges);
    this.#groupOf = new Map(this.groups.flatMap((group) => group.map((name) => [name, group])));
    for (const edge of edges) this.#edges.set(edge.from, [...this.edgesFrom(edge.from), edge]);
  }

  readonly edgesFrom = (node: string): readonly Edge[] => this.#edges.get(node) ?? [];

  /** On whether the node runs, and how often. */
  control(node: string): Labels {
    return this.#control.get(node) ?? NO_LABELS;
  }

  /** On which messages its inbox has. */
  form(node: string): Labels {
    return this.#form.get(node) ?? NO_LABELS;
  }

  /** On how many messages it sends, and so on how often its edges are tried. */
  count(node: string): Labels {
    return join(this.control(node), this.#count.get(node) ?? NO_LABELS);
  }

  /** On the `role`, `fixed` and `keep` of those. */
  flags(node: string): Labels {
    return this.#flags.get(node) ?? NO_LABELS;
  }

  /** On which messages it has sent. */
  outcome(node: string): Labels {
    return join(this.count(node), this.flags(node));
  }

  /** Something with these labels has chosen whether the edge is taken. */
  choseEdge({ from, to, wake }: Edge, labels: Labels): void {
    this.choseInbox(to, labels);
    // An edge that wakes may lead out of a cycle, and so end it for all its nodes.
    if (wake) this.choseRuns(this.#isInCycle(from) ? [from, to] : [to], labels);
  }

  /** A node's `emit` has chosen how many messages go out, and how each is flagged. */
  choseToSend(node: string, { form, all }: Marks): void {
    this.#count.set(node, join(this.count(node), form));
    this.#flags.set(node, join(this.flags(node), all));
    const { window, tree } = nodeIn(this.#graph, node);
    // With either, it is given its own messages.
    if (window || tree) this.choseInbox(node, all);
    for (const edge of this.edgesFrom(node)) {
      this.choseEdge(edge, form);
      this.choseInbox(edge.to, all);
    }
  }

  choseInbox(node: string, labels: Labels): void {
    this.#form.set(node, join(this.form(node), labels));
  }

  choseRuns(nodes: readonly string[], labels: Labels): void {
    const reached = new Set(nodes);
    for (const node of reached) {
      // A label that a node has already has been passed on to all that it leads to.
      if (LABELS.every((label) => !has(labels, label) || has(this.control(node), label))) continue;
      this.#control.set(node, join(this.control(node), labels));
      for (const mate of this.#groupOf.get(node) ?? []) reached.add(mate);
      for (const { to, wake } of this.edgesFrom(node)) {
        this.choseInbox(to, labels);
        if (wake) reached.add(to);
      }
    }
  }

  isCycle(group: Group): boolean {
    return group.length > 1 || this.edgesFrom(group[0] as string).some(({ from, to }) => from === to);
  }

  #isInCycle(node: string): boolean {
    return this.isCycle(this.#groupOf.get(node) as Group);
  }
}
