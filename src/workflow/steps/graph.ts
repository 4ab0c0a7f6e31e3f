import type { Graph } from "../../config/graph.ts";
import type { Step } from "../../config/steps.ts";
import { join } from "../../core/labels.ts";
import { flat, type Marked, raised, UNMARKED } from "../../core/marks.ts";
import { evaluate } from "../evaluate.ts";
import type { Frame } from "../frame.ts";
import { asList, type Letter, lettersOf, TASK } from "../graph/messages.ts";
import { Schedule } from "../graph/schedule.ts";
import { Team } from "../graph/team.ts";

export const DEFAULT_INPUT = "${{ prompt }}";

/** Whoever had a say in which of the last nodes ran, or sent anything, has had one in the result. */
export async function graph(frame: Frame, { graph }: Step<"graph">): Promise<Marked> {
  const input = await evaluate(frame, graph.input ?? DEFAULT_INPUT);
  const team = new Team(frame, graph, lettersOf(TASK, input));
  const { influence } = team;
  for (const name of graph.start) influence.choseInbox(name, input.marks.all);
  await new Schedule(graph, team).run(frame);

  const ends = endsOf(graph);
  const chosenBy = join(...ends.map((name) => influence.outcome(name)));
  const sent = ends.map((name) => team.member(name).sent).filter((letters) => letters.length > 0);
  if (graph.gives === "all") return asList(sent[0] ?? [], chosenBy);
  const { value, marks } =
    graph.gives === "vote" ? commonest(sent.flatMap((letters) => letters.slice(-1))) : contentOf(sent[0]?.at(-1));
  return { value, marks: raised(marks, chosenBy) };
}

/** In order of preference. Only those that are named have a vote, if any are. */
export function endsOf({ end, nodes, edges, gives }: Graph): string[] {
  const last = Object.keys(nodes).filter((name) => !edges.some(({ from }) => from === name));
  return gives === "vote" && end.length > 0 ? end : [...new Set([...end, ...last])];
}

function contentOf(letter: Letter | undefined): Marked {
  return { value: letter?.message.value ?? null, marks: letter?.marks ?? UNMARKED };
}

/** A blank is no vote, and a tie goes to the earliest. */
function commonest(votes: readonly Letter[]): Marked {
  const count = ({ message }: Letter): number => votes.filter((other) => other.message.text === message.text).length;
  const [winner] = votes.filter(({ message }) => message.text.trim() !== "").sort((a, b) => count(b) - count(a));
  return { ...contentOf(winner), marks: flat(join(...votes.map(({ marks }) => marks.all))) };
}
