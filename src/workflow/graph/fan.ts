/** One run of a node, over an inbox in which some messages have been split into units. */
import { UNMARKED } from "../../core/marks.ts";
import { runBranches } from "../branches.ts";
import { type Frame, inside, StepError } from "../frame.ts";
import type { Letter } from "./messages.ts";

type Perform = (frame: Frame, inbox: Letter[]) => Promise<Letter[]>;

const CONCURRENCY = 10;
const MAX_LEVELS = 100;

/** Each unit is taken by itself or, in a tree, in groups whose results are grouped again until one is left. */
export async function fanOut(
  frame: Frame,
  { tree, concurrency = CONCURRENCY }: { tree?: number; concurrency?: number },
  inbox: readonly Letter[],
  perform: Perform,
): Promise<Letter[]> {
  const whole = inbox.filter(({ units }) => !units);
  let units = inbox.flatMap((letter) => letter.units ?? []);
  if (units.length === 0) return whole.length > 0 ? perform(frame, whole) : [];

  const inGroups = async (outer: Frame, size: number, common: Letter[]): Promise<Letter[]> => {
    const [count, outputs] = [Math.ceil(units.length / size), [] as Letter[][]];
    const run = async (inner: Frame, i: number) => {
      outputs[i] = await perform(inside(inner, `item ${i + 1}`), [...common, ...units.slice(i * size, (i + 1) * size)]);
      return { value: null, marks: UNMARKED };
    };
    await runBranches(outer, { count, need: count, concurrency, run });
    return outputs.flat();
  };
  if (!tree) return inGroups(frame, 1, whole);
  for (let level = 1; units.length > 1; level++) {
    if (level > MAX_LEVELS)
      throw new StepError("fail", frame.at, `The tree still had ${units.length} messages after ${MAX_LEVELS} levels.`);
    units = await inGroups(inside(frame, `pass ${level}`), tree, level === 1 ? whole : []);
  }
  return units;
}
