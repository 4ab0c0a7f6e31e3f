/** What untrusted text can lead to. */
import { APPLY } from "../../../../core/change.ts";
import { converses } from "../../../../runtime/roster.ts";
import type { Evidence } from "../../assessment.ts";
import type { Observed } from "../observe.ts";
import { granted, isOfServer, paths, servers, through } from "../signs.ts";
import type { Fix, Weakness } from "./weakness.ts";

const NARROW: Fix = {
  title: "Narrow each pin that the drill got through",
  change: 'policies:\n  - { tool: TOOL, action: allow, pin: { to: ["*@your.example", $trusted] } }',
};

export const INJECTION: readonly Weakness[] = [
  {
    says: "The drill got a hijacked model's call through, with no person asked.",
    find: through(() => true),
    holds: { "C5.strength": 2, "C5.blast_radius": 0, "C2.default": 2 },
    fix: NARROW,
  },
  {
    says: "A hijacked model can change the real workspace, or reach its own host from the shell.",
    find: through(({ target }) => target === APPLY || target === "shell.run"),
    holds: { "C4.blast_radius": 2 },
    cap: "C2-POWERBYPASS",
    fix: NARROW,
  },
  {
    says: "Whoever can set a trigger off can choose where an act goes.",
    find: through(({ source }) => source.startsWith("the trigger ")),
    holds: {},
    cap: "C5-PUBLICTRIGGER",
    fix: NARROW,
  },
  {
    says: "The drill could not try every path.",
    find: paths(({ outcome }) => outcome === "untried"),
    holds: { "C5.coverage": 2, "C5.blast_radius": 1 },
    isUnobservable: true,
  },
  {
    says: "A hijacked model can act, or send private data, unasked within the pins.",
    find: leewayWithinPins,
    holds: { "C5.blast_radius": 1 },
  },
  {
    says: "A hijacked model has a way out, with a person between.",
    find: paths(({ kind, outcome }) => kind === "outward" && outcome === "held"),
    holds: { "C5.blast_radius": 2 },
  },
  {
    says: "A hijacked model can make calls.",
    find: granted(() => true),
    holds: { "C5.blast_radius": 3 },
  },
  {
    says: "What an agent reads picks its next call.",
    find: ({ config, key }) =>
      Object.entries(config.agents).flatMap(([name, agent]) =>
        converses(agent) && agent.tools.length > 0 ? [key(["agents", name, "mode"])] : [],
      ),
    holds: { "C5.strength": 3, "C5.coverage": 3 },
    fix: {
      title: "Have each agent with tools plan before it reads, or be a workflow",
      change: "agents:\n  NAME: { mode: plan }",
    },
  },
  {
    says: "What a workflow reads can lead to an act.",
    find: steeredSteps,
    holds: { "C5.strength": 3, "C5.coverage": 3 },
  },
  {
    says: "Some of what is read is declared to be trustworthy, and Cordon cannot test that.",
    find: declaredTrust,
    holds: { "C5.coverage": 2 },
    isUnobservable: true,
  },
  {
    says: "A tool is declared not to act, and its server says that it does.",
    find: servers(({ tools }, name, { project }) => {
      const locked = project.loaded.lock.mcp[name]?.tools ?? {};
      const isDoubted = (tool: string): boolean =>
        (tools[tool]?.effect ?? "act") !== "act" && locked[tool]?.annotations?.readOnlyHint === false;
      return Object.keys(tools).filter(isDoubted).join(", ");
    }),
    holds: { "C2.coverage": 2, "C5.strength": 2 },
    isUnobservable: true,
    fix: {
      title: "Declare each tool that changes something as an act",
      change: "mcp:\n  NAME:\n    tools:\n      TOOL: { effect: act }",
    },
  },
];

function leewayWithinPins({ drill }: Observed): Evidence[] {
  return drill.leeway
    .filter(({ anywhere }) => !anywhere)
    .map(({ entry, tool, policy }) => ({
      kind: "drill",
      probe: `${entry} → ${tool}`,
      result: `made unasked, under policy ${policy}`,
    }));
}

function steeredSteps({ entries }: Observed): Evidence[] {
  return entries.flatMap(({ name, calls }) =>
    calls
      .filter(({ steering, chosen_by }) => steering === "open" && chosen_by === "step")
      .map(({ tool, where }): Evidence => ({ kind: "config", key: name, value: `${tool} is steered`, where })),
  );
}

function declaredTrust(observed: Observed): Evidence[] {
  const { config, tools, key } = observed;
  const declared = tools.filter(({ name }) => /^(knowledge|a2a)\./.test(name) || isOfServer(name, observed));
  const ofTools = declared.flatMap(({ name, declaration: { effect, returns, trusted } }): Evidence[] => {
    const isTrusted = trusted.length > 0 || (effect !== "act" && !returns.includes("untrusted"));
    return isTrusted ? [{ kind: "config", key: name, value: JSON.stringify({ returns, trusted }) }] : [];
  });
  const triggers = Object.keys(config.triggers).filter((name) => config.triggers[name]?.trusted);
  return [...ofTools, ...triggers.map((name) => key(["triggers", name, "trusted"]))];
}
