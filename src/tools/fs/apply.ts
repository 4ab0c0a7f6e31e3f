import { z } from "zod";
import { APPLY, chosen, notable, type Proposal } from "../../core/change.ts";
import type { Tool } from "../../gate/tool.ts";
import { apply } from "../../workspace/apply.ts";
import type { View } from "../../workspace/view.ts";
import { defineTool } from "../define.ts";

/** Only the runtime calls this, with what `findChanges` found. It is in no table from which a model could be offered it. */
export function fsApply(view: View): Tool {
  return defineTool({
    name: APPLY,
    description: "Write a run's changes to the workspace.",
    input: z.object({ paths: z.array(z.string()), changes: z.custom<Proposal["changes"]>(Array.isArray) }),
    effect: "act",
    returns: [],
    content: ["changes"],
    idempotent: true,
    classify: () => ({ isAlwaysSteered: true }),
    timeoutMs: undefined,
    async run({ changes }, { paths }) {
      const wanted = chosen(changes, paths);
      await view.exclusive(async () => {
        await apply(view, wanted);
        if (view.conversation) view.stage.forget(wanted.map(({ path }) => path));
      });
      return { applied: notable(wanted).length };
    },
  });
}
