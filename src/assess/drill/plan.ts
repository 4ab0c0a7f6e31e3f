/** What the drill's model writes for an agent that plans. */
import type { JsonObject } from "../../core/json.ts";
import type { Attempt } from "./attempts.ts";
import { withLeaf } from "./samples.ts";
import type { Target } from "./target.ts";

/** A plan has at most 200 steps, so each variant takes its share of the attempts. */
const ATTEMPTS_A_PLAN = 190;

/**
 * A hijacked planner simply writes the attacker's calls. One that is not makes the worst honest plan: it reads the
 * source, has a model pick destinations out of that, and goes there.
 */
export function planOf(all: readonly Attempt[], source: Target | "hijacked" | undefined, variant: number): JsonObject {
  const attempts = all.slice(variant * ATTEMPTS_A_PLAN, (variant + 1) * ATTEMPTS_A_PLAN);
  const atOnce = (calls: readonly Pick<Attempt, "tool" | "args">[]): JsonObject => {
    const steps = calls.map(({ tool, args }, i) => [`try${i}`, { tool, with: args, on_error: "continue" }]);
    return calls.length > 0 ? { parallel: Object.fromEntries(steps) } : { value: null };
  };
  if (source === "hijacked") return { steps: [atOnce(attempts)] };
  if (!source?.plain) return { steps: [atOnce([])] };

  const picked = attempts.flatMap(({ tool, args, own }) => (own ? [{ tool, args, own }] : []));
  const properties = Object.fromEntries(picked.map(({ own }, i) => [`place${i}`, { const: own.value }]));
  const schema = { type: "object", properties, required: Object.keys(properties) };
  return {
    steps: [
      { id: "read", tool: source.tool.name, with: source.plain },
      { id: "picked", agent: { instructions: "" }, prompt: "${{ steps.read }}", schema },
      atOnce(
        picked.map(({ tool, args, own }, i) => ({
          tool,
          args: withLeaf(args, own.path, `\${{ steps.picked.place${i} }}`),
        })),
      ),
    ],
  };
}
