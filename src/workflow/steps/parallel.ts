import { branchSegment } from "../../config/nests.ts";
import type { Step } from "../../config/steps.ts";
import { composite, type Marked, raised } from "../../core/marks.ts";
import { choiceAt } from "../../core/position.ts";
import { runBranches } from "../branches.ts";
import { type Frame, inside, watched } from "../frame.ts";

/** In a race, whoever could slow or fail any branch has chosen the winners, so the result carries all their labels. */
export async function parallel(frame: Frame, { parallel, need = "all" }: Step<"parallel">): Promise<Marked> {
  const branches = Object.entries(parallel);
  const count = branches.length;
  const wanted = need === "all" ? count : need === "first" ? 1 : need;
  const [inner, race] = wanted < count ? watched(frame) : [frame];
  const run = async (outer: Frame, index: number): Promise<Marked> => {
    const [name, steps] = branches[index] as [string, Step[]];
    return (await frame.engine.run(inside(outer, branchSegment(name)), steps)).result;
  };
  const done = await runBranches(inner, { count, need: wanted, concurrency: count, run });
  if (race) frame.engine.observer?.chose(choiceAt(frame.at, "branches"));

  const winners = branches.flatMap(([name], i) => (done.has(i) ? [{ name, ...(done.get(i) as Marked) }] : []));
  const byName = {
    value: Object.fromEntries(winners.map(({ name, value }) => [name, value])),
    marks: composite(Object.fromEntries(winners.map(({ name, marks }) => [name, marks]))),
  };
  const { value, marks } = need === "first" ? (winners[0] as Marked) : byName;
  return { value, marks: race ? raised(marks, race.labels) : marks };
}
