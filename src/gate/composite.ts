/** Running a tool that is made of other calls. Each of those passes the gate, so all that is left is to label the result. */
import { declare } from "../core/declaration.ts";
import { CordonError, type ErrorCode } from "../core/errors.ts";
import type { ToolResult } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import { join, type Labels, NO_LABELS } from "../core/labels.ts";
import { isInsideCall } from "../core/position.ts";
import { NO_REPLY_RECORDED, uncertainty } from "./approval.ts";
import type { GateContext } from "./context.ts";
import type { Journal } from "./journal.ts";
import type { CompositeTool, Inside } from "./tool.ts";
import { failed, succeeded } from "./tool-result.ts";

const ENDS_THE_RUN: readonly ErrorCode[] = ["limit", "diverged", "stopped", "store"];

/** The labels are gathered here and not by the tool, so that no way of ending, an error included, can lose one. */
export async function runComposite(
  { journal, redactor }: GateContext,
  tool: CompositeTool,
  args: JsonObject,
  { gate, scope, at }: Inside,
): Promise<ToolResult> {
  let heard = NO_LABELS;
  const hears = (labels: Labels): void => {
    heard = join(heard, labels);
  };
  const declaration = declare({ ...tool.declaration, returns: [] });
  const result = await tool.compose(args, { gate, scope: { ...scope, hears }, at }).then(
    (value) => succeeded(at, value, declaration, redactor),
    (error: unknown) => {
      if (error instanceof CordonError && ENDS_THE_RUN.includes(error.code)) throw error;
      return failed(at, error, declaration, redactor);
    },
  );
  await journal.caughtUp();
  if (result.outcome.status !== "ok") await journal.scheduler.work(() => settleActsInside(journal, at));
  journal.assertOpen();
  return { ...result, carries: join(heard, result.carries ?? NO_LABELS) };
}

/**
 * On resume a call may not get as far as it did: its tool has been withdrawn, or a script reaches a cap sooner. An act
 * that it had sent must still be resolved, or its caller would go on and could repeat it.
 */
export async function settleActsInside(journal: Journal, call: string): Promise<void> {
  for (const [at, { intent, requested }] of journal.history.positions) {
    if (intent?.type !== "tool.intent" || intent.effect !== "act" || !requested || !isInsideCall(at, call)) continue;
    journal.withdraw(call);
    await journal.wait(at, "uncertain", () => uncertainty(requested, NO_REPLY_RECORDED, intent.once));
  }
}
