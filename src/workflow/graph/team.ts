/** A graph's nodes as they stand in one run: what is in their inboxes, and what happens when one of them takes its turn. */
import { type Edge, type Graph, nodeIn } from "../../config/graph.ts";
import { edgeSegment, nodeSegment } from "../../config/nests.ts";
import { join } from "../../core/labels.ts";
import { flat, type Marked, UNMARKED } from "../../core/marks.ts";
import { bounded, evaluate, test, wrongType } from "../evaluate.ts";
import { controlled, type Frame, inside, StepError } from "../frame.ts";
import { fanOut, type Output } from "./fan.ts";
import { Influence } from "./influence.ts";
import {
  addressed,
  asVariable,
  type Letter,
  letterOf,
  lettersOf,
  trimmed,
  variablesOf,
  withValue,
} from "./messages.ts";

/** An edge that has been taken, and what it carries. It takes effect when it is delivered. */
export interface Delivery {
  edge: Edge;
  letter?: Letter;
}

interface Member {
  inbox: Letter[];
  sent: Letter[];
  runs: number;
  previous: Marked;
  /** The edges that have woken it since it last ran, and `start`. */
  wakers: Set<Edge | "start">;
}

const MAX_MESSAGES = 10_000;

export class Team {
  readonly influence: Influence;
  readonly #frame: Frame;
  readonly #graph: Graph;
  readonly #members: Map<string, Member>;
  readonly #uses = new Map<Edge, number>();

  constructor(frame: Frame, graph: Graph, task: readonly Letter[]) {
    this.influence = new Influence(graph);
    this.#frame = frame;
    this.#graph = graph;
    const member = (name: string): Member => {
      const isStart = graph.start.includes(name);
      const wakers = new Set(isStart ? (["start"] as const) : []);
      return { inbox: isStart ? [...task] : [], sent: [], runs: 0, previous: { value: null, marks: UNMARKED }, wakers };
    };
    this.#members = new Map(Object.keys(graph.nodes).map((name) => [name, member(name)]));
  }

  member(name: string): Member {
    return this.#members.get(name) as Member;
  }

  /** Runs a node over its inbox. What it sends to itself is delivered at once, and the rest is given back. */
  async turn(outer: Frame, name: string): Promise<Delivery[]> {
    const { influence } = this;
    const member = this.member(name);
    const node = nodeIn(this.#graph, name);
    const { window = 0 } = node;
    const isFanned = this.#graph.edges.some(({ to, split }) => to === name && split);
    member.wakers.clear();
    for (const edge of influence.edgesFrom(name)) this.member(edge.to).wakers.delete(edge);
    if (isFanned) influence.choseRuns([name], influence.form(name));

    const variables = { previous: member.previous, index: { value: member.runs++, marks: UNMARKED } };
    const frame = inside(outer, `${nodeSegment(name)}/pass ${member.runs}`, variables);
    const newLevel = () => {
      // These are read once, so that the items of a split have the same labels whichever of them ends first.
      const form = influence.form(name);
      const control = isFanned ? join(influence.control(name), form) : influence.control(name);
      return (inner: Frame, inbox: Letter[]): Promise<Output> =>
        this.#perform(controlled(inner, control), name, variablesOf(inbox, form));
    };
    const output = await (isFanned ? fanOut(frame, node, member.inbox, newLevel) : newLevel()(frame, member.inbox));
    const sent = output.letters;
    member.previous = output.result ?? member.previous;
    this.#add(name, member.sent, sent);
    if (window !== "all") member.inbox = trimmed(member.inbox, window);

    const deliveries: Delivery[] = [];
    for (const letter of sent) {
      for (const edge of influence.edgesFrom(name)) {
        const delivery = await this.#take(outer, edge, letter);
        if (delivery && edge.to === name) this.deliver(delivery);
        else if (delivery) deliveries.push(delivery);
      }
    }
    const own = window === 0 ? [] : sent.map((letter) => addressed(letter, name, name));
    this.#add(name, member.inbox, own);
    return deliveries;
  }

  deliver({ edge, letter }: Delivery): void {
    const [{ to, clear, wake }, member] = [edge, this.member(edge.to)];
    if (clear) member.inbox = member.inbox.filter(({ message }) => clear === (message.keep ? "unkept" : "kept"));
    if (letter) this.#add(to, member.inbox, [letter]);
    if (wake) member.wakers.add(edge);
  }

  async #perform(outer: Frame, name: string, variables: Record<string, Marked>): Promise<Output> {
    const node = nodeIn(this.#graph, name);
    const frame = { ...outer, variables: { ...outer.variables, ...variables } };
    const { result, after } = await frame.engine.run(frame, node.do);
    if (node.emit === undefined) return { result, letters: [letterOf(name, sendable(frame, result))] };
    const emitted = await evaluate(inside(after, "emit", { result }), node.emit);
    this.influence.choseToSend(name, emitted.marks);
    return { result, letters: lettersOf(name, emitted) };
  }

  async #take(outer: Frame, edge: Edge, sent: Letter): Promise<Delivery | undefined> {
    const [{ influence }, { from, to, keep, split }] = [this, edge];
    const use = (this.#uses.get(edge) ?? 0) + 1;
    this.#uses.set(edge, use);
    const at = `${edgeSegment(this.#graph.edges.indexOf(edge))}/pass ${use}`;
    const over = (letter: Letter): Frame =>
      controlled(inside(outer, at, { message: asVariable(letter, influence.flags(from)) }), influence.count(from));

    let letter = addressed(sent, from, to, keep);
    const condition = edge.if === undefined ? undefined : await test(over(letter), "if", edge.if);
    if (condition) influence.choseEdge(edge, condition.labels);
    if (condition?.holds === false) return undefined;
    if (!edge.carry) return { edge };
    if (edge.do) {
      const frame = condition ? controlled(over(letter), condition.labels) : over(letter);
      letter = withValue(letter, sendable(frame, (await frame.engine.run(frame, edge.do)).result));
    }
    if (typeof split !== "string") return { edge, letter: split ? { ...letter, units: [letter] } : letter };
    const { value, marks } = await evaluate(over(letter), split);
    if (!Array.isArray(value)) throw wrongType(over(letter), "split", "a list", value);
    influence.choseInbox(to, marks.form);
    return {
      edge,
      letter: { ...letter, units: value.map((item) => withValue(letter, { value: item, marks: flat(marks.all) })) },
    };
  }

  #add(name: string, list: Letter[], letters: readonly Letter[]): void {
    if (list.length + letters.length > MAX_MESSAGES) {
      throw new StepError(
        "fail",
        this.#frame.at,
        `The node ${name} has sent, or holds, more than ${MAX_MESSAGES} messages.`,
      );
    }
    list.push(...letters);
  }
}

/** A message holds its value as text too, in which no parts are shared. */
function sendable(frame: Frame, { value, marks }: Marked): Marked {
  return { value: bounded(frame, value), marks };
}
