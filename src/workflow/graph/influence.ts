/**
 * Who has had a say in which nodes run, and in what their inboxes hold. A decision marks all that it could have changed,
 * whichever way it went. A run and the static check both go by this.
 */
import type { Edge, Graph } from "../../config/graph.ts";
import { has, join, type Labels, NO_LABELS } from "../../core/labels.ts";
import type { Marks } from "../../core/marks.ts";
import { type Group, groupsOf } from "./topology.ts";

export class Influence {
  readonly groups: Group[];
  readonly #edges = new Map<string, Edge[]>();
  readonly #groupOf: Map<string, Group>;
  readonly #control = new Map<string, Labels>();
  readonly #sending = new Map<string, Labels>();
  readonly #form = new Map<string, Labels>();

  constructor({ nodes, edges }: Graph) {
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

  /** On which messages it has sent. */
  outcome(node: string): Labels {
    return join(this.control(node), this.#sending.get(node) ?? NO_LABELS);
  }

  /** Something with these labels has chosen whether the edge is taken. */
  choseEdge({ from, to, wake }: Edge, labels: Labels): void {
    this.choseInbox(to, labels);
    // An edge that wakes may lead out of a cycle, and so end it for all its nodes.
    if (wake) this.choseRuns(this.#isInCycle(from) ? [from, to] : [to], labels);
  }

  /** A node's `emit` has chosen how many messages go out, and how each is flagged. */
  choseToSend(node: string, { form, all }: Marks): void {
    this.#sending.set(node, join(this.#sending.get(node) ?? NO_LABELS, all));
    // With a window, it is sent its own messages.
    this.choseInbox(node, all);
    for (const edge of this.edgesFrom(node)) {
      this.choseEdge(edge, form);
      this.choseInbox(edge.to, all);
    }
  }

  choseInbox(node: string, labels: Labels): void {
    this.#form.set(node, join(this.form(node), labels));
  }

  choseRuns(nodes: readonly string[], labels: Labels): void {
    if (!has(labels, "untrusted") && !has(labels, "sensitive")) return;
    const reached = new Set(nodes);
    for (const node of reached) {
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
