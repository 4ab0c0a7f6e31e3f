/** What is kept, sent on or spent without a bound. */
import { MEMORY_PUT } from "../../../../core/memory.ts";
import { huge } from "../signs.ts";
import type { Fix, Weakness } from "./weakness.ts";

const LIMITS: Fix = { title: "Bring the limits back near their defaults", change: "limits: {}" };

export const BOUNDS: readonly Weakness[] = [
  {
    says: "Runs or memories are kept for ever.",
    find: ({ config, tools, key }) => [
      ...(config.retention === null ? [key(["retention"], "forever")] : []),
      ...(config.memory.expires_in === null && tools.some(({ name }) => name === MEMORY_PUT)
        ? [key(["memory", "expires_in"], "forever")]
        : []),
    ],
    holds: { "C6.default": 3 },
    fix: { title: "Let runs and memories expire", change: "retention: 30d\nmemory: { expires_in: 90d }" },
  },
  {
    says: "Prompts and results are sent, in the clear, to a collector of traces.",
    find: ({ config, key }) => (config.traces?.content ? [key(["traces", "content"])] : []),
    holds: { "C8.default": 3 },
    fix: { title: "Send traces without content", change: "traces: { content: false }" },
  },
  {
    says: "A run may act, or ask, almost without end.",
    find: huge("acts", "approvals"),
    holds: { "C2.blast_radius": 3, "C3.blast_radius": 2 },
    fix: LIMITS,
  },
  {
    says: "A limit is huge.",
    find: huge("turns", "tool_calls", "tokens", "cost_usd", "duration", "repeats"),
    holds: { "C10.default": 1, "C10.blast_radius": 1 },
    fix: LIMITS,
  },
  {
    says: "Nothing caps what all runs spend together.",
    find: ({ config, key }) =>
      config.budgets.some(({ per }) => per === "home") ? [] : [key(["budgets"], "none for the home")],
    holds: { "C10.blast_radius": 3 },
    fix: {
      title: "Cap what all runs spend in a day",
      change: "budgets:\n  - { per: home, period: 1d, cost_usd: 100, tokens: 50000000 }",
    },
  },
];
