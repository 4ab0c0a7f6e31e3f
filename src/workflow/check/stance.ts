/** The check's counterpart of a frame: where a step stands, with marks and origins in place of values. */
import type { Step } from "../../config/steps.ts";
import type { Json, Path } from "../../core/json.ts";
import { join, type Labels, NO_LABELS } from "../../core/labels.ts";
import { either, type Marks, mapLabels, raised, UNMARKED } from "../../core/marks.ts";
import { within } from "../../core/position.ts";
import type { Scope } from "../../gate/context.ts";
import { dependOn, type Watcher } from "../frame.ts";
import { labelsRead, lookupIn, type Names, narrowed } from "../templates.ts";
import type { Family } from "./family.ts";
import { type Origins, oneOf, originsOf } from "./origins.ts";
import type { Survey } from "./place.ts";
import type { Page } from "./rulebook.ts";
import type { Handoff, Site } from "./site.ts";
import { doubted, through } from "./trace.ts";
import type { CastWorld } from "./world.ts";

export interface Foreseen {
  marks: Marks;
  origins: Origins;
}

export const OPAQUE: Foreseen = { marks: UNMARKED, origins: undefined };

/** Children and loops multiply, so a short file can stand for any number of steps. */
export class TooMuch extends Error {}

/** The work that one check may still do, in about the cost of one small value. */
export class Allowance {
  #left = 2_000_000;

  spend(units: number): void {
    this.#left -= units;
    if (this.#left < 0) throw new TooMuch();
  }
}

/** One pass over all that a run may do. */
export interface Tour {
  world: CastWorld;
  survey: Survey;
  allowance: Allowance;
  pages: readonly Page[];
  /** The pairs of a delegator and a child whose tools have been compared, in any tour. */
  warned: Set<string>;
  sites: Site[];
  /** The names and patterns of the tools that were met. */
  granted: Set<string>;
  /** What brings each label into the run. */
  sources: Record<keyof Labels, Set<string>>;
  run(stance: Stance, steps: readonly Step[], path: Path): { result: Foreseen; after: Stance };
}

export interface Stance extends Names<Foreseen>, Pick<Scope, "caller" | "depth" | "labels" | "tools" | "delegation"> {
  tour: Tour;
  at: string;
  /** The step's path in the configuration. */
  node: Path;
  route: readonly Handoff[];
  /** Below an agent that has delegated. */
  family?: Family;
  watchers: readonly Watcher[];
  retry?: Path;
  isUndo: boolean;
}

export function inside(stance: Stance, segment: string | undefined, variables?: Record<string, Foreseen>): Stance {
  const at = segment === undefined ? stance.at : within(stance.at, segment);
  return { ...stance, at, variables: { ...stance.variables, ...variables } };
}

/** `key` is what decides, in the step. */
export function controlled(stance: Stance, labels: Labels, key: string, what: string): Stance {
  // A copy of the path makes it a hop of its own, even after another in the same step.
  return { ...stance, labels: join(stance.labels, through(labels, { node: [...stance.node], key: [key], what })) };
}

export function underControl({ labels }: Stance, { marks, origins }: Foreseen): Foreseen {
  return { marks: raised(marks, labels), origins };
}

export function evaluate(stance: Stance, template: Json): Foreseen {
  const { templates } = stance.tour.survey;
  const reads = templates.reads(template);
  const names = narrowed(stance, reads);
  const lookup = lookupIn(names);
  const read = [...Object.values(names.variables), ...Object.values(names.steps)];
  stance.tour.allowance.spend(read.reduce((sum, { marks }) => sum + marks.size, JSON.stringify(template).length / 20));
  dependOn(stance, labelsRead(reads, lookup));
  return { marks: templates.marks(template, lookup), origins: originsOf(template, { templates, names }) };
}

/** Labels that enter the run here. */
export function entering({ tour, node }: Pick<Stance, "tour" | "node">, labels: Labels, key?: Path): Labels {
  for (const { what } of labels.untrusted) tour.sources.untrusted.add(what);
  for (const { what } of labels.sensitive) tour.sources.sensitive.add(what);
  return labels === NO_LABELS ? labels : through(labels, { node, key, what: "" });
}

/** A run has one of these, and so may lack the labels of the others. */
export function whichever(choices: readonly Foreseen[]): Foreseen {
  return {
    marks: choices.map(({ marks }) => mapLabels(marks, doubted)).reduce((a, b) => either(a, b)),
    origins: oneOf(choices.map(({ origins }) => origins)),
  };
}

/** For steps that are repeated or run side by side: any call in them may come before any other. */
export function inAnyOrder<T>({ tour: { sites } }: Stance, work: () => T): T {
  const from = sites.length;
  const result = work();
  for (const site of sites.slice(from)) site.horizon = sites.length;
  return result;
}
