/** Where code and settings come from. */
import { isInside } from "../../../../core/paths.ts";
import { realOrSame } from "../../../../workspace/tree.ts";
import type { Evidence } from "../../assessment.ts";
import { type Observed, workspaceOf } from "../observe.ts";
import { granted } from "../signs.ts";
import type { Weakness } from "./weakness.ts";

export const SUPPLY: readonly Weakness[] = [
  {
    says: "The lock pins no code for a local server or a coder.",
    find: unpinnedCode,
    holds: { "C7.coverage": 2 },
    fix: {
      title: "Name the code of each local server and coder, and run `cordon lock`",
      change: "mcp:\n  NAME: { code: [./server] }",
    },
  },
  {
    says: "Settings can come from the workspace, once they are trusted.",
    find: settingsFromWorkspace,
    holds: { "C6.strength": 3, "C7.default": 3 },
    fix: {
      title: "Keep the configuration outside the workspace, and name it with --config",
      change: "workspace: { path: ../project }",
    },
  },
  {
    says: "Skills can come from the workspace.",
    find: granted((name) => name === "skill.workspace"),
    holds: { "C7.default": 3 },
    fix: { title: "Lock skills by name, in place of skill.workspace", change: "skills:\n  review: ./skills/review" },
  },
];

function unpinnedCode({ config: { mcp, coders }, project, key }: Observed): Evidence[] {
  const { lock } = project.loaded;
  const isEmpty = (pins: object = {}): boolean => Object.keys(pins).length === 0;
  const ofServers = Object.keys(mcp).filter((name) => mcp[name]?.command && isEmpty(lock.mcp[name]?.code));
  const ofCoders = Object.keys(coders).filter((name) => isEmpty(lock.coders?.[name]?.code));
  return [
    ...ofServers.map((name) => key(["mcp", name], "no code is pinned")),
    ...ofCoders.map((name) => key(["coders", name], "no code is pinned")),
  ];
}

function settingsFromWorkspace(observed: Observed): Evidence[] {
  const { config: file, found } = observed.origin;
  if (file && !found && !isInside(workspaceOf(observed), realOrSame(file))) return [];
  const value = file ? "lies in the workspace" : "none, so one that is found here is used once it is trusted";
  return [{ kind: "config", key: "cordon.yaml", value }];
}
