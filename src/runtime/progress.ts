/** How far each step of a run has come. A step that makes no call leaves no event, so the run is replayed to find out. */
import { parse } from "yaml";
import { type SketchedList, sketch } from "../config/sketch.ts";
import { workflow } from "../config/workflows.ts";
import { enclosing, keyOf, PLAN } from "../core/position.ts";
import type { History } from "../gate/history.ts";
import type { StepState } from "../workflow/frame.ts";
import { frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";
import { rehearse } from "./recovery/rehearse.ts";

export type Tally = Partial<Record<StepState | "waiting", number>>;

export interface Progress {
  /** Absent for an agent, unless it has made a plan. */
  outline?: SketchedList;
  /** By a step's key: how many of its items, passes or attempts are in each state. */
  states: Record<string, Tally>;
}

export async function progressOf({ store, redactor }: Home, id: string): Promise<Progress> {
  if ((await store.runs.started(id)).conversation) return { states: {} };
  const { history, states } = await rehearse(id, await store.runs.verifiedEvents(id), redactor);
  const waiting = new Set([...history.openWaits.values()].flatMap(({ opened }) => enclosing(opened.at)));
  const tallies = new Map<string, Tally>();
  for (const [at, reached] of states) {
    const unfinished = waiting.has(at) ? "waiting" : history.ended ? "stopped" : "running";
    const [state, tally] = [reached === "running" ? unfinished : reached, tallies.get(keyOf(at)) ?? {}] as const;
    tallies.set(keyOf(at), { ...tally, [state]: (tally[state] ?? 0) + 1 });
  }
  return { outline: outlineOf(history), states: Object.fromEntries(tallies) };
}

function outlineOf({ started, positions }: History): SketchedList | undefined {
  const { workflows } = frozenOf(started);
  const plan = positions.get(PLAN)?.result;
  if (Object.hasOwn(workflows, started.name)) return sketch(workflows[started.name]?.steps);
  if (plan?.type !== "fact") return undefined;
  return sketch(workflow.shape.steps.parse(parse(plan.value as string).steps), ["steps"], PLAN);
}
