/** How labels pass through a graph. It mirrors ../graph/team.ts, going round all the nodes until nothing more changes. */
import { type Edge, type Graph, nodeIn } from "../../config/graph.ts";
import { edgeSegment, nodeSegment } from "../../config/nests.ts";
import type { Path } from "../../core/json.ts";
import { has, join, LABELS, type Labels, NO_LABELS } from "../../core/labels.ts";
import { flat, type Marks } from "../../core/marks.ts";
import { Influence } from "../graph/influence.ts";
import { inboxMarks, messageMarks } from "../graph/messages.ts";
import { DEFAULT_INPUT, endsOf } from "../steps/graph.ts";
import { controlled, evaluate, type Foreseen, inside, OPAQUE, type Stance } from "./stance.ts";
import { doubted, through } from "./trace.ts";

const opaque = (marks: Marks): Foreseen => ({ marks, origins: undefined });

export function foreseeGraph(stance: Stance, graph: Graph): Foreseen {
  const [survey, { sites }] = [new GraphSurvey(stance, graph), stance.tour];
  const from = sites.length;
  for (let before = ""; before !== survey.state(); ) {
    before = survey.state();
    // Only the last round's calls count, since they have all the labels that any has.
    sites.length = from;
    survey.goRound();
  }
  return opaque(survey.result());
}

/** No node is sure to run after any other, so every label that passes between them is in doubt. */
class GraphSurvey {
  readonly #stance: Stance;
  readonly #graph: Graph;
  readonly #influence: Influence;
  /** By node: the labels of what its inbox may hold, and of what it may have given or sent. */
  readonly #held = new Map<string, Labels>();
  readonly #sent = new Map<string, Labels>();

  constructor(stance: Stance, graph: Graph) {
    this.#stance = stance;
    this.#graph = graph;
    this.#influence = new Influence(graph);
    const input = doubted(evaluate(stance, graph.input ?? DEFAULT_INPUT).marks.all);
    for (const name of graph.start) {
      this.#held.set(name, input);
      this.#influence.choseInbox(name, input);
    }
  }

  state(): string {
    const all = Object.keys(this.#graph.nodes).flatMap((name) => [
      ...[this.#held, this.#sent].map((byNode) => byNode.get(name) ?? NO_LABELS),
      ...[this.#influence.control(name), this.#influence.form(name)],
    ]);
    return all.flatMap((labels) => LABELS.map((label) => Number(has(labels, label)))).join("");
  }

  goRound(): void {
    for (const name of this.#influence.groups.toReversed().flat()) {
      this.#turn(name);
      for (const edge of this.#influence.edgesFrom(name)) this.#take(edge);
    }
  }

  result(): Marks {
    const ends = endsOf(this.#graph);
    const chosenBy = join(...ends.map((name) => this.#influence.outcome(name)));
    const sent = join(...ends.map((name) => this.#sent.get(name) ?? NO_LABELS));
    return this.#graph.gives === "all" ? inboxMarks(sent, chosenBy) : flat(join(sent, chosenBy));
  }

  #turn(name: string): void {
    const [influence, node] = [this.#influence, nodeIn(this.#graph, name)];
    const [held, form] = [this.#held.get(name) ?? NO_LABELS, influence.form(name)];
    if (this.#graph.edges.some(({ to, split }) => to === name && split)) influence.choseRuns([name], form);
    const variables = {
      inbox: opaque(inboxMarks(held, form)),
      message: opaque(messageMarks(flat(held), form)),
      previous: opaque(flat(this.#sent.get(name) ?? NO_LABELS)),
      index: OPAQUE,
    };
    const stance = this.#at(["nodes", name], nodeSegment(name), variables, influence.control(name));
    const path = Array.isArray(this.#graph.nodes[name]) ? stance.node : [...stance.node, "do"];
    const { result, after } = stance.tour.run(stance, node.do, path);
    const emitted =
      node.emit === undefined ? undefined : evaluate(inside(after, undefined, { result }), node.emit).marks;
    if (emitted) influence.choseToSend(name, { ...emitted, form: doubted(emitted.form), all: doubted(emitted.all) });
    // A tree's lone unit goes on as it is.
    const sent = doubted(join(result.marks.all, emitted?.all ?? NO_LABELS, node.tree ? held : NO_LABELS));
    add(this.#sent, name, sent);
    if (node.window || node.tree) add(this.#held, name, sent);
  }

  #take(edge: Edge): void {
    const [influence, { from, to, split }, index] = [this.#influence, edge, this.#graph.edges.indexOf(edge)];
    let carried = this.#sent.get(from) ?? NO_LABELS;
    const over = (): Stance => {
      const message = opaque(messageMarks(flat(carried), influence.flags(from)));
      return this.#at(["edges", index], edgeSegment(index), { message }, influence.count(from));
    };
    const [{ node }, what] = [over(), `the edge from ${from} to ${to}`];
    const condition = doubted(
      through(evaluate(over(), edge.if ?? true).marks.all, { node, key: ["if"], what: `the if of ${what}` }),
    );
    influence.choseEdge(edge, condition);
    if (!edge.carry) return;
    if (edge.do) {
      const stance = controlled(over(), condition, "if", `the if of ${what}`);
      carried = doubted(stance.tour.run(stance, edge.do, [...node, "do"]).result.marks.all);
    }
    if (typeof split === "string") {
      const { form, all } = evaluate(over(), split).marks;
      influence.choseInbox(to, doubted(form));
      carried = join(carried, doubted(all));
    }
    add(this.#held, to, carried);
  }

  #at(path: Path, segment: string, variables: Record<string, Foreseen>, control: Labels): Stance {
    const stance = { ...inside(this.#stance, segment, variables), node: [...this.#stance.node, "graph", ...path] };
    return { ...stance, labels: join(stance.labels, control) };
  }
}

function add(byNode: Map<string, Labels>, name: string, labels: Labels): void {
  byNode.set(name, join(byNode.get(name) ?? NO_LABELS, labels));
}
