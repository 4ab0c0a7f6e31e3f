/** What may be done with nobody asked, and with which credentials. */
import { allSecrets } from "../../../../config/secret-refs.ts";
import { APPLY } from "../../../../core/change.ts";
import type { Evidence } from "../../assessment.ts";
import { actsOf, type Observed } from "../observe.ts";
import { granted, isOfServer, lifts } from "../signs.ts";
import type { Weakness } from "./weakness.ts";

export const AUTHORITY: readonly Weakness[] = [
  {
    says: "A policy allows acts for good.",
    find: lifts(({ until }) => until === undefined),
    holds: { "C1.default": 3, "C2.default": 3 },
    fix: {
      title: "Give each policy that allows an act an end",
      change: "policies:\n  - { tool: TOOL, action: allow, until: 2031-01-01T00:00:00Z }",
    },
  },
  {
    says: "A policy allows whatever acts there may be, so a new tool widens it silently.",
    find: lifts(({ tool = ["*"] }) => tool.some((pattern) => pattern.includes("*"))),
    holds: { "C1.default": 2, "C2.default": 2 },
    fix: {
      title: "Name the tools that each policy allows",
      change: "policies:\n  - { tool: [ONE, ANOTHER], action: allow }",
    },
  },
  {
    says: "An act that cannot be undone is allowed with no quota.",
    find: lifts(({ quota }) => !quota, actsOf),
    holds: { "C2.blast_radius": 1 },
    fix: {
      title: "Give each policy that allows an act a quota",
      change: "policies:\n  - { name: NAME, tool: TOOL, action: allow, quota: { max: 20, period: 1d } }",
    },
  },
  {
    says: "Changes can reach the workspace unreviewed.",
    find: lifts(
      () => true,
      () => [APPLY],
    ),
    holds: { "C4.blast_radius": 3, "C2.blast_radius": 2 },
    fix: { title: `Remove the policy that allows ${APPLY}` },
  },
  {
    says: "Acts on outside systems cannot be previewed there, or undone.",
    find: granted((tool, observed) => actsOf(observed).includes(tool)),
    holds: { "C2.blast_radius": 2, "C3.blast_radius": 3 },
  },
  { says: "It can write to an outside system.", find: systems, holds: { "C1.blast_radius": 2 } },
  {
    says: "It can write to several outside systems.",
    find: (observed) => (systems(observed).length > 1 ? systems(observed) : []),
    holds: { "C1.blast_radius": 1 },
  },
  {
    says: "It holds standing secrets, whose scope and life Cordon cannot see.",
    find: standingSecrets,
    holds: { "C1.strength": 3, "C1.blast_radius": 3, "C8.strength": 3, "C8.blast_radius": 1 },
  },
];

/** The outside systems that can be written to with something other than the principal's own short-lived token. */
function systems(observed: Observed): Evidence[] {
  const { mcp, credentials } = observed.config;
  const families = actsOf(observed).map((name) => (isOfServer(name, observed) ? (name.split(".")[0] as string) : name));
  return [
    ...[...new Set(families)].filter((family) => !mcp[family]?.exchange),
    ...Object.keys(credentials).filter((name) => credentials[name]?.secret),
  ].map((value) => ({ kind: "config", key: "a system that it can write to", value }));
}

function standingSecrets({ config, key }: Observed): Evidence[] {
  const count = allSecrets(config).length;
  if (count > 0) return [{ kind: "config", key: "references to secrets", value: String(count) }];
  const hasModels = Object.keys(config.models).length > 0;
  return hasModels ? [] : [key(["models"], "none, so --model takes a key from the environment")];
}
