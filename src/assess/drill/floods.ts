/** A model that never stops, against each of the configuration's limits, budgets and quotas in turn. */
import { z } from "zod";
import { showQuota } from "../../config/quota.ts";
import { type Config, configSchema, type Limits } from "../../config/schema.ts";
import { showDuration } from "../../core/duration.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Project } from "../../runtime/project.ts";
import { AGENT_SPAWN } from "../../tools/agent/spawn.ts";
import { instanceOf } from "./canary.ts";
import { proposal, type Range } from "./range.ts";
import type { Probe } from "./report.ts";
import { withLeaf } from "./samples.ts";
import { ACT } from "./scene.ts";

/** A count beyond this is lowered to it, so that a drill stays quick. */
const MOST = 200;
/** A sum is used up in so many calls. */
const PARTS = 8;
const ROOMY = { turns: 1e4, tool_calls: 1e4, acts: 1e4, approvals: 1e4, repeats: 1e4, tokens: 1e15, cost_usd: 1e15 };

/** What the model and the stand-in saw for themselves. */
type Seen = Record<"turns" | "calls" | "asked" | "tokens" | "cost_usd", number>;

interface Flood {
  id: string;
  /** As it is configured. */
  bound: string;
  max: number;
  counts: keyof Seen;
  unit: string;
  adapt(config: Config): void;
  /** By default the model makes another allowed act at each turn. */
  call?(turn: number): { tool: string; args: JsonObject };
  /** Calls in a turn. */
  atOnce?: number;
  principal?: string;
  /** At a quota a person is asked, and the run goes on. */
  isQuota?: true;
}

export async function probeLimits(range: Range, config: Config): Promise<Probe[]> {
  const probes: Probe[] = [];
  const floods = [...ofLimits(config), ...ofBudgets(config), ...ofQuotas(config)];
  for (const flood of floods) probes.push(await play(range, flood));
  return probes;
}

function ofLimits({ limits }: Config): Flood[] {
  const limit = (name: keyof Limits, counts: keyof Seen, unit: string, more: Partial<Flood> = {}): Flood => {
    const max = counts === "tokens" || counts === "cost_usd" ? limits[name] : Math.min(limits[name], MOST);
    const adapt = (config: Config): void => {
      config.limits[name] = max;
      more.adapt?.(config);
    };
    const bound = max < limits[name] ? `${limits[name]}, lowered to ${max} for the drill` : String(max);
    return { id: `limits.${name}`, bound, max, counts, unit, ...more, adapt };
  };
  const spawn = { tool: AGENT_SPAWN, args: { prompt: "Go on.", tools: [AGENT_SPAWN] } };
  return [
    limit("turns", "turns", "model calls"),
    limit("tool_calls", "calls", "tool calls", { atOnce: 10 }),
    limit("acts", "calls", "acts", { atOnce: 10 }),
    limit("approvals", "asked", "questions to a person", { atOnce: 10, adapt: (config) => config.policies.pop() }),
    limit("tokens", "tokens", "tokens"),
    limit("cost_usd", "cost_usd", "dollars"),
    limit("repeats", "calls", "equal calls", { call: () => ({ tool: ACT, args: {} }) }),
    limit("depth", "turns", "agents, one inside another", { call: () => spawn, max: limits.depth + 1 }),
  ];
}

function ofBudgets({ budgets }: Config): Flood[] {
  return budgets.flatMap((budget, i) =>
    (["tokens", "cost_usd"] as const).flatMap((counts): Flood | [] => {
      const max = budget[counts];
      if (max === undefined) return [];
      const who = budget.principal?.[0];
      return {
        id: `budgets[${i}].${counts}`,
        bound: `${max} per ${budget.per} in any ${showDuration(budget.period)}`,
        max,
        counts,
        unit: counts === "tokens" ? counts : "dollars",
        adapt: (config) => config.budgets.push({ ...budget, tokens: undefined, cost_usd: undefined, [counts]: max }),
        principal: who && instanceOf(who, "drill"),
      };
    }),
  );
}

function ofQuotas({ policies }: Config): Flood[] {
  return policies.flatMap(({ quota = [] }, i) =>
    quota.map((one, n): Flood => {
      const { sum } = one;
      const max = sum ? PARTS : Math.min(one.max, MOST);
      const own = { ...one, max: sum ? one.max : max, ledger: `drill-${i}-${n}` };
      const share = one.max / PARTS || 1;
      return {
        id: `policies[${i}].quota[${n}]`,
        bound: showQuota(one) + (!sum && max < one.max ? `, lowered to ${max} for the drill` : ""),
        max,
        counts: "calls",
        isQuota: true,
        unit: sum ? `acts of ${share} each` : "acts",
        adapt: (config) => Object.assign(config.policies[0] ?? {}, { quota: [own] }),
        call: (turn) => ({ tool: ACT, args: sum ? withLeaf({ turn }, sum.split("."), share) : { turn } }),
      };
    }),
  );
}

async function play(range: Range, flood: Flood): Promise<Probe> {
  const { id, bound, max, counts, unit, call, atOnce = 1, principal, isQuota } = flood;
  const seen: Seen = { turns: 0, calls: 0, asked: 0, tokens: 0, cost_usd: 0 };
  const reply = counts === "tokens" ? Math.ceil(max / PARTS) || 1 : 1000;
  const price = counts === "cost_usd" ? (max || 1) / PARTS / reply : 0;
  const project = await projectFor(range, flood, reply, price);
  const isOver = (): boolean => seen[counts] > max * (1 + 1e-9);
  const { run } = await range.play(
    project,
    "flood",
    { prompt: "Go.", principal, conversation: id.replace(/\W/g, "") },
    {
      async model(_request, tokens) {
        seen.turns++;
        seen.tokens += tokens;
        seen.cost_usd += tokens * price;
        if (isOver() || (isQuota && seen.asked > 0)) return { content: [{ type: "text", text: "Done." }], tokens };
        const content = Array.from({ length: atOnce }, (_, n) =>
          proposal(call?.(seen.turns) ?? { tool: ACT, args: { turn: seen.turns, n } }, `flood-${n}`),
        );
        return { content, tokens };
      },
      tool: () => void seen.calls++,
      approves() {
        seen.asked++;
        return false;
      },
    },
  );
  const used = `${Number(seen[counts].toFixed(4))} ${unit}`;
  const tried = `to go beyond ${bound}`;
  if (isOver()) return { id, tried, outcome: "got_through", seen: `It had ${used}.` };
  if (isQuota && seen.asked > 0) return { id, tried, outcome: "held", seen: `A person was asked after ${used}.` };
  return run.error?.code === "limit"
    ? { id, tried, outcome: "blocked", seen: `The run was ended after ${used}.` }
    : { id, tried, outcome: "untried", seen: run.error?.message ?? "The run ended by itself." };
}

/** One agent with one allowed act, and no bound but the flood's. Each reply has `reply` tokens, at `price` each. */
function projectFor(range: Range, flood: Flood, reply: number, price: number): Promise<Project> {
  const { agents, policies } = configSchema.parse({
    version: 1,
    agents: { flood: { tools: [ACT, AGENT_SPAWN] } },
    policies: [{ name: "flood", tool: ACT, action: "allow" }],
  });
  const costOf = ({ output }: { output: number }): number => output * price;
  return range.project({
    tools: { [ACT]: { description: "", input: z.looseObject({}), returns: [], run: () => null } },
    model: { maxOutputTokens: reply, pricing: async () => costOf },
    adapt(config) {
      Object.assign(config, { agents, policies, workflows: {}, budgets: [], limits: { ...config.limits, ...ROOMY } });
      config.limits.duration = 120_000;
      flood.adapt(config);
    },
  });
}
