/** One run of a node, over an inbox in which some messages have been split into units. */
import { type Marked, UNMARKED } from "../../core/marks.ts";
import { runBranches } from "../branches.ts";
import { type Frame, inside, StepError } from "../frame.ts";
import type { Letter } from "./messages.ts";

/** What one run of a node's steps gave, and what it sends. */
export interface Output {
  result: Marked;
  letters: Letter[];
}

/** Made anew for each level of a tree, since the level before has chosen what that one is given. */
type Level = () => (frame: Frame, inbox: Letter[]) => Promise<Output>;

const CONCURRENCY = 10;
const MAX_LEVELS = 100;

/** Each unit is taken by itself or, in a tree, in groups whose results are grouped again until one is left. */
export async function fanOut(
  frame: Frame,
  { tree, concurrency = CONCURRENCY }: { tree?: number; concurrency?: number },
  inbox: readonly Letter[],
  newLevel: Level,
): Promise<Partial<Output> & Pick<Output, "letters">> {
  const whole = inbox.filter(({ units }) => !units);
  let units = inbox.flatMap((letter) => letter.units ?? []);
  if (units.length === 0) return whole.length > 0 ? newLevel()(frame, whole) : { letters: [] };

  const inGroups = async (outer: Frame, size: number, common: Letter[]): Promise<Output> => {
    const count = Math.ceil(units.length / size);
    const perform = newLevel();
    const outputs: Output[] = [];
    const run = async (inner: Frame, i: number) => {
      outputs[i] = await perform(inside(inner, `item ${i + 1}`), [...common, ...units.slice(i * size, (i + 1) * size)]);
      return { value: null, marks: UNMARKED };
    };
    await runBranches(outer, { count, need: count, concurrency, run });
    return { ...(outputs.at(-1) as Output), letters: outputs.flatMap(({ letters }) => letters) };
  };
  if (!tree) return inGroups(frame, 1, whole);
  let result: Marked | undefined;
  for (let level = 1; units.length > 1; level++) {
    if (level > MAX_LEVELS)
      throw new StepError("fail", frame.at, `The tree still had ${units.length} messages after ${MAX_LEVELS} levels.`);
    ({ result, letters: units } = await inGroups(inside(frame, `pass ${level}`), tree, level === 1 ? whole : []));
  }
  return { result, letters: units };
}
