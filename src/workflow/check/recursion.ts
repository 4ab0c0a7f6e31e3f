/** Which workflows run which, and the circles in that. */
import type { Step } from "../../config/steps.ts";
import { walk } from "../../config/workflows.ts";
import { componentsOf } from "../../core/components.ts";
import type { Path } from "../../core/json.ts";
import type { Findings } from "./findings.ts";
import type { World } from "./world.ts";

/** For each workflow, those that it runs, and where it first does. */
type Calls = Map<string, ReadonlyMap<string, Path>>;

/** Gives the workflows that `roots` lead to, each after those that it runs, as far as circles allow. */
export function checkRecursion(roots: readonly string[], { workflows }: World, findings: Findings): string[] {
  const [possible, certain]: [Calls, Calls] = [new Map(), new Map()];
  const queue = new Set(roots);
  for (const name of queue) {
    const { steps = [] } = workflows[name] ?? {};
    const path = ["workflows", name, "steps"];
    const calls = [...walk(steps, path)].flatMap(({ step, path }) =>
      step.kind === "workflow" && Object.hasOwn(workflows, step.workflow) ? [[step.workflow, path] as const] : [],
    );
    possible.set(name, new Map(calls.toReversed()));
    certain.set(name, new Map(calls.length > 0 ? surelyRun(steps, path) : []));
    for (const [child] of calls) queue.add(child);
  }

  const [circleOf, endless] = [componentsOf(possible), componentsOf(certain)];
  for (const [name, calls] of possible) {
    for (const [child, first] of calls) {
      if (circleOf.get(child) !== circleOf.get(name)) continue;
      const sure = endless.get(child) === endless.get(name) ? certain.get(name)?.get(child) : undefined;
      const what = child === name ? "itself" : `"${child}", which leads back to it`;
      const message = sure
        ? `workflow "${name}" always runs ${what}, so it can never end. Put the step under an if.`
        : `workflow "${name}" may run ${what}. The run fails if that goes deeper than limits.depth.`;
      findings.add(sure ? "error" : "warning", "recursion", [...(sure ?? first), "workflow"], message);
    }
  }
  return [...circleOf.keys()];
}

/** The workflows that these steps run whatever their data. A `fail` before one is a way out. */
function surelyRun(steps: readonly Step[], path: Path): [string, Path][] {
  const exit = steps.findIndex((step) => [...walk([step])].some((inner) => inner.step.kind === "fail"));
  return steps.slice(0, exit === -1 ? undefined : exit).flatMap((step, index): [string, Path][] => {
    const here = [...path, index];
    if (step.if !== undefined && step.if !== true) return [];
    if (step.kind === "workflow") return [[step.workflow, here]];
    const hasPass =
      step.kind === "loop"
        ? (step.while ?? true) === true
        : step.kind === "foreach" && Array.isArray(step.foreach) && step.foreach.length > 0;
    if (hasPass && "steps" in step) return surelyRun(step.steps, [...here, "steps"]);
    if (step.kind === "parallel" && (step.need ?? "all") === "all") {
      return Object.entries(step.parallel).flatMap(([name, branch]) => surelyRun(branch, [...here, "parallel", name]));
    }
    if (step.kind !== "switch" || !step.default) return [];
    const cases = Object.values(step.cases).map((branch) => new Map(surelyRun(branch, here)));
    return surelyRun(step.default, [...here, "default"]).filter(([name]) => cases.every((calls) => calls.has(name)));
  });
}
