/** Runs a run's code again over its journal alone: no configuration, no secret, no model and no tool. */
import { modelName } from "../../config/models.ts";
import type { Step } from "../../config/steps.ts";
import type { Recorded, RunStarted } from "../../core/events.ts";
import type { Marked } from "../../core/marks.ts";
import { isOwnStep } from "../../core/position.ts";
import type { GateContext } from "../../gate/context.ts";
import { Gate } from "../../gate/gate.ts";
import type { History } from "../../gate/history.ts";
import type { Model } from "../../gate/model.ts";
import { Rehearsal } from "../../gate/rehearsal.ts";
import { linkOf } from "../../models/fallback.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import type { Frame, StepState } from "../../workflow/frame.ts";
import { codeOf, type Wiring } from "../code.ts";
import type { Earlier } from "../conversations.ts";
import { type Ending, endingOf } from "../ending.ts";
import { frozenOf } from "../frozen.ts";
import { recordedView } from "../staging.ts";

export interface Finished {
  frame: Frame;
  step: Step;
  result: Marked;
}

export interface Rehearsed {
  run: string;
  history: History;
  /** Absent when the code came to a call that has no result. */
  ending?: Ending;
  reached: ReadonlySet<string>;
  /** These three are as an `Observer` hears of them, in order. */
  finished: Finished[];
  choices: string[];
  exhausted: string[];
  /** By position: how far each step has come. */
  states: Map<string, StepState>;
}

export async function rehearse(
  run: string,
  events: readonly Recorded[],
  redactor: Redactor,
  earlier?: Earlier,
): Promise<Rehearsed> {
  const started = events[0] as RunStarted;
  const { limits, models, onAsk, isDryRun, approvalTtlMs } = frozenOf(started);
  const code = await codeOf(started);
  const journal = new Rehearsal(run, events);
  const grants = { rules: { atStart: [], now: [] }, limits, budgets: [], onAsk, isDryRun, approvalTtlMs };
  // The rest of a gate's context, like the rest of a model, is for making calls.
  const gate = new Gate({ journal, grants, redactor } as Partial<GateContext> as GateContext);
  const chains = Object.entries(models).map(([name, chain]) => {
    return [name, chain.map((c) => linkOf(c, { name: modelName(c) } as Model))] as const;
  });

  const heard: Pick<Rehearsed, "finished" | "choices" | "exhausted"> = { finished: [], choices: [], exhausted: [] };
  const states: Rehearsed["states"] = new Map();
  const wiring: Wiring = {
    models: new Map(chains),
    view: recordedView(run, started),
    protect: [],
    equip: () => ({ offers: async () => [], granted: () => undefined }),
    earlier,
    observer: {
      finished: (frame, step, result) => isOwnStep(frame.at) && heard.finished.push({ frame, step, result }),
      reached: (at, state) => states.set(at, state),
      chose: (choice) => heard.choices.push(choice),
      exhausted: (at) => heard.exhausted.push(at),
    },
  };
  const ending = await Promise.race([endingOf(code(gate, wiring), redactor), journal.scheduler.blocked()]);
  await journal.scheduler.drained();
  return { run, history: journal.history, ending: ending ?? undefined, reached: journal.reached, states, ...heard };
}
