/**
 * An agent and all that it can delegate to. It may hear from any of them before it calls any other, and a child has its
 * parent's labels, so they have one set of labels between them. Only tools, depth and policies tell them apart.
 */
import { showPath } from "../../core/fields.ts";
import type { Labels } from "../../core/labels.ts";
import { canBind } from "./delegators.ts";
import type { Stance } from "./stance.ts";

interface Met {
  stance: Stance;
  /** The delegators above it whose policies can bind it. */
  binders: readonly string[];
}

export class Family {
  /** Those of the agent at its head. */
  readonly labels: Labels;
  /** In the order in which they were met. The last handoff of its route is the call that starts each. */
  readonly children: Stance[] = [];
  readonly #met = new Map<string, Met[]>();

  constructor(labels: Labels) {
    this.labels = labels;
  }

  /**
   * Leaves out a child that can come to no verdict that others like it cannot, which is what ends a circle. Policies
   * bind one by one and the strictest wins, so it is enough that each of its binders stands above one of those others.
   */
  admit(stance: Stance): void {
    const { tour, node, route, delegation } = stance;
    const binders = delegation?.callers.filter((caller) => canBind(caller, tour.pages)) ?? [];
    const key = `${route.at(-1)?.tool} ${showPath(node)}`;
    const met = this.#met.get(key) ?? [];
    tour.allowance.spend(((met.length + 1) * ((delegation?.ceiling.size ?? 0) + tour.pages.length)) / 20);
    const freer = met.filter((other) => isAsFree(other, { stance, binders }));
    if (freer.length > 0 && binders.every((name) => freer.some((other) => other.binders.includes(name)))) return;
    this.#met.set(key, [...met, { stance, binders }]);
    this.children.push(stance);
  }
}

function isAsFree({ stance: a, binders }: Met, { stance: b, binders: others }: Met): boolean {
  return (
    a.depth <= b.depth &&
    (a.retry !== undefined || b.retry === undefined) &&
    binders.every((name) => others.includes(name)) &&
    [...(b.delegation?.ceiling.keys() ?? [])].every((tool) => a.delegation?.ceiling.has(tool))
  );
}
