/** Whose turn it is. Layers run one after another, and what their nodes send is delivered in the order of their names. */
import type { Graph } from "../../config/graph.ts";
import { UNMARKED } from "../../core/marks.ts";
import { runBranches } from "../branches.ts";
import { type Frame, StepError } from "../frame.ts";
import type { Delivery, Team } from "./team.ts";
import { type Group, groupsOf, layersOf, wavesOf } from "./topology.ts";

export class Schedule {
  readonly #graph: Graph;
  readonly #team: Team;

  constructor(graph: Graph, team: Team) {
    this.#graph = graph;
    this.#team = team;
  }

  async run(frame: Frame): Promise<void> {
    const [{ nodes, edges }, { influence }] = [this.#graph, this.#team];
    await this.#pass(frame, Object.keys(nodes), layersOf(influence.groups, edges), (group) => influence.isCycle(group));
  }

  /** Gives what was sent to others than `members`. It stops after the layer in which one of those was woken. */
  async #pass(
    frame: Frame,
    members: Group,
    layers: Group[][],
    isCycle: (group: Group) => boolean,
  ): Promise<Delivery[]> {
    const [team, outgoing] = [this.#team, [] as Delivery[]];
    for (const layer of layers) {
      for (const wave of wavesOf(layer, team.influence.edgesFrom)) {
        const awake = wave.filter((group) => group.some((name) => team.member(name).wakers.size > 0));
        const sent: Delivery[][] = [];
        const run = async (inner: Frame, i: number) => {
          const group = awake[i] as Group;
          sent[i] = await (isCycle(group) ? this.#cycle(inner, group) : team.turn(inner, group[0] as string));
          return { value: null, marks: UNMARKED };
        };
        await runBranches(frame, { count: awake.length, need: awake.length, concurrency: awake.length, run });
        for (const delivery of sent.flat()) {
          if (members.includes(delivery.edge.to)) team.deliver(delivery);
          else outgoing.push(delivery);
        }
      }
      if (outgoing.some(({ edge }) => edge.wake)) break;
    }
    return outgoing;
  }

  /** Goes round until a node outside is woken, or the one at which it was entered is not. */
  async #cycle(frame: Frame, members: Group): Promise<Delivery[]> {
    const [team, { passes }] = [this.#team, this.#graph];
    const entry = this.#entryOf(frame, members);
    if (entry === undefined) return [];
    const edges = members.flatMap(team.influence.edgesFrom).filter(({ to, wake }) => wake && members.includes(to));
    const groups = groupsOf(
      members,
      edges.filter(({ to }) => to !== entry),
    );
    const outgoing: Delivery[] = [];
    for (let pass = 1; pass <= passes; pass++) {
      const isRoot = (name: string): boolean => name === entry || (pass > 1 && team.member(name).wakers.size > 0);
      const layers = layersOf(
        groups,
        edges.filter(({ to }) => !isRoot(to)),
      );
      outgoing.push(...(await this.#pass(frame, members, layers, (group) => group.length > 1)));
      if (outgoing.some(({ edge }) => edge.wake)) for (const name of members) team.member(name).wakers.clear();
      if (team.member(entry).wakers.size === 0) return outgoing;
    }
    frame.engine.gate.warn(`At ${frame.at}, the cycle through ${entry} was ended after ${passes} passes.`);
    return outgoing;
  }

  #entryOf(frame: Frame, members: Group): string | undefined {
    const isEntered = (name: string): boolean =>
      [...this.#team.member(name).wakers].some((waker) => waker === "start" || !members.includes(waker.from));
    const entries = members.filter(isEntered);
    if (entries.length <= 1) return entries[0];
    const problem = `A cycle was entered at ${entries.join(" and ")} at once.`;
    throw new StepError("fail", frame.at, `${problem} Give the edges to all but one of them \`wake: false\`.`);
  }
}
