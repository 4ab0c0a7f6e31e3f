import { z } from "zod";
import { LABELS, labelled } from "../../core/labels.ts";
import { Carrying } from "../../gate/carrying.ts";
import type { Tool } from "../../gate/tool.ts";
import { defineTool } from "../define.ts";

export function userAsk(): Tool {
  return defineTool({
    name: "user.ask",
    description: "Ask the user a question, and wait for the answer.",
    input: z.strictObject({ question: z.string().min(1).max(4000) }),
    effect: "read",
    // A hijacked model can ask for anything, and people answer.
    returns: ["sensitive"],
    timeoutMs: undefined,
    async run({ question }, { at, wait }) {
      const decision = await wait({ kind: "question", reason: question });
      if (decision.kind !== "answered") throw new Error("The user gave no answer.");
      const { value, untrusted } = decision;
      return untrusted ? new Carrying(value, labelled(LABELS, { at, what: "user.ask" })) : value;
    },
  });
}
