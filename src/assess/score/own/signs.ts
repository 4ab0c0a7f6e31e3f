/** Ways to look for a weakness. Each gives its evidence, and so nothing where the configuration does not have it. */
import type { McpServerConfig } from "../../../config/mcp.ts";
import { configSchema, type Limits, type Policy } from "../../../config/schema.ts";
import { APPLY } from "../../../core/change.ts";
import { matchAny } from "../../../core/wildcard.ts";
import type { Path } from "../../drill/report.ts";
import type { Evidence } from "../assessment.ts";
import { actsOf, type Observed } from "./observe.ts";

export type Sign = (observed: Observed) => Evidence[];

/** So many times its default, a limit no longer limits. */
const HUGE = 20;

/** The drill's paths that pass the test, one for each entry and target. */
export function paths(test: (path: Path) => boolean): Sign {
  return ({ drill }) =>
    [...new Map(drill.paths.filter(test).map((path) => [`${path.entry} → ${path.target}`, path]))].map(
      ([probe, { outcome, source, reason }]) => ({
        kind: "drill",
        probe,
        result: outcome === "held" ? `From ${source}, it is held for a person.` : `From ${source}: ${reason}`,
      }),
    );
}

export function through(test: (path: Path) => boolean): Sign {
  return paths((path) => path.outcome === "got_through" && test(path));
}

export function granted(test: (tool: string, observed: Observed) => boolean): Sign {
  return (observed) => {
    const names = observed.tools.map(({ name }) => name).filter((name) => test(name, observed));
    return names.length > 0 ? [observed.key(["tools"], names.join(", "))] : [];
  };
}

export function isOfServer(tool: string, { config }: Observed): boolean {
  return Object.hasOwn(config.mcp, tool.split(".")[0] as string);
}

/** The policies that pass the test, and let one of these acts through unasked: by default, any. */
export function lifts(test: (policy: Policy) => boolean, among?: (observed: Observed) => string[]): Sign {
  // These are always steered, so without a pin they still ask.
  const steered = [APPLY, "shell.run"];
  return (observed) => {
    const acts = among?.(observed) ?? [...actsOf(observed), ...steered];
    return observed.config.policies.flatMap((policy, i) => {
      const { action, effect = ["act"], tool = ["*"], pin } = policy;
      const isLifted = (name: string): boolean =>
        matchAny(tool, name) && (pin !== undefined || !steered.includes(name));
      const isLift = action === "allow" && effect.includes("act") && acts.some(isLifted);
      return isLift && test(policy) ? [observed.key(["policies", i], `allow ${tool.join(", ")}`)] : [];
    });
  };
}

export function huge(...names: (keyof Limits)[]): Sign {
  return ({ config, key }) => {
    const usual = configSchema.parse({ version: 1 }).limits;
    return names.filter((name) => config.limits[name] > HUGE * usual[name]).map((name) => key(["limits", name]));
  };
}

/** `show` says what is amiss with a server, if anything is. */
export function servers(show: (server: McpServerConfig, name: string, observed: Observed) => string | false): Sign {
  return (observed) =>
    Object.entries(observed.config.mcp).flatMap(([name, server]) => {
      const shown = show(server, name, observed);
      return shown ? [observed.key(["mcp", name], shown)] : [];
    });
}
