import type { Step } from "../../config/steps.ts";
import { join, LABELS, labelled } from "../../core/labels.ts";
import { flat, type Marked } from "../../core/marks.ts";
import { CutOff } from "../../gate/context.ts";
import { evaluateText } from "../evaluate.ts";
import { type Frame, StepError } from "../frame.ts";

/** Whoever wrote the question has had a say in the answer, so the answer carries the question's labels. */
export async function ask(frame: Frame, step: Step<"ask">): Promise<Marked> {
  const { engine, scope, at } = frame;
  const question = await evaluateText(frame, step.ask);
  const whom = step.principal === undefined ? undefined : await evaluateText(frame, step.principal);
  const labels = join(scope.labels, question.labels, ...(whom ? [whom.labels] : []));
  const request = { reason: question.text, schema: step.schema, principal: whom?.text, labels };
  const answer = await engine.gate.wait(scope, at, { kind: "question", ...request });
  const own = labelled(answer?.untrusted ? LABELS : ["sensitive"], { at, what: "an answer" });
  if (answer) return { value: answer.value, marks: flat(join(labels, own)) };
  if (engine.gate.grants.onAsk === "deny") throw new StepError("refused", at, "This run may not ask a person.");
  throw new CutOff("No answer came in time.");
}
