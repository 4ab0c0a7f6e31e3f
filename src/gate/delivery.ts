/** From a recorded result to what its caller is given. This is the same live and on replay. */
import type { ToolResult } from "../core/events.ts";
import { written } from "../core/handle.ts";
import { join, type Label, type Labels, labelled, NO_LABELS } from "../core/labels.ts";
import { flat, type Marks, resultMarks, UNMARKED } from "../core/marks.ts";
import type { ToolOutcome } from "../core/messages.ts";
import { labelsOf } from "./call.ts";
import type { Scope } from "./context.ts";
import type { ToolRequest } from "./tool-call.ts";

export type LabelledOutcome = ToolOutcome & Pick<ToolResult, "handle" | "sealed"> & { labels: Labels; marks: Marks };

export function delivered(
  { at, outcome, labels, trusted, carries = NO_LABELS, handle, sealed }: ToolResult,
  scope: Pick<Scope, "labels" | "tools">,
  { tool, marks = UNMARKED }: Pick<ToolRequest, "tool" | "marks">,
): LabelledOutcome {
  const given = labelsOf({ scope: scope.labels, marks });
  if (handle && sealed)
    return { status: "ok", value: written(handle), handle, sealed, labels: given, marks: flat(given) };

  const marksWith = (own: readonly Label[]): Marks =>
    resultMarks(join(given, carries), labelled(own, { at, what: tool }), trusted);
  const whole = marksWith(labels);
  // A result that holds only trusted fields has lost `untrusted`. But an expression can ask which fields it lacks.
  const declared = trusted && scope.tools.get(tool)?.offer.declaration.returns;
  return {
    labels: whole.all,
    marks: declared ? marksWith([...new Set([...labels, ...declared])]) : whole,
    handle,
    ...outcome,
  };
}
