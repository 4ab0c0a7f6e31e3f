/** How labels pass through a graph. It mirrors ../graph/team.ts, going round all the nodes until nothing more changes. */
import { type Edge, type Graph, nodeIn } from "../../config/graph.ts";
import { edgeSegment, nodeSegment } from "../../config/nests.ts";
import type { Path } from "../../core/json.ts";
import { join, type Labels } from "../../core/labels.ts";
import { either, flat, type Marks, mapLabels, raised, UNMARKED } from "../../core/marks.ts";
import { Influence } from "../graph/influence.ts";
import { inboxMarks, messageMarks } from "../graph/messages.ts";
import { DEFAULT_INPUT, endsOf } from "../steps/graph.ts";
import { controlled, evaluate, type Foreseen, inside, OPAQUE, type Stance } from "./stance.ts";
import { doubted, signature, through } from "./trace.ts";

/** After so many changes, a node's messages get one label for all their parts, and can then hardly grow. */
const CHANGES_APART = 4;

const opaque = (marks: Marks): Foreseen => ({ marks, origins: undefined });

export function foreseeGraph(stance: Stance, graph: Graph): Foreseen {
  const survey = new GraphSurvey(stance, graph);
  const { sites } = stance.tour;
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
  /** What each node's inbox may hold, and what it may have given or sent. */
  readonly #held = new Gathered();
  readonly #sent = new Gathered();

  constructor(stance: Stance, graph: Graph) {
    this.#stance = stance;
    this.#graph = graph;
    this.#influence = new Influence(graph);
    const input = doubted(evaluate(stance, graph.input ?? DEFAULT_INPUT).marks.all);
    for (const name of graph.start) {
      this.#held.add(name, flat(input));
      this.#influence.choseInbox(name, input);
    }
  }

  state(): string {
    const all = Object.keys(this.#graph.nodes).flatMap((name) => [
      ...[this.#held.of(name), this.#sent.of(name)],
      ...[this.#influence.control(name), this.#influence.form(name)].map(flat),
    ]);
    return all.map(signature).join();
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
    const sent = ends.map((name) => this.#sent.of(name)).reduce(either, UNMARKED);
    const { gives } = this.#graph;
    return gives === "all"
      ? inboxMarks(sent.all, chosenBy)
      : raised(gives === "vote" ? flat(sent.all) : sent, chosenBy);
  }

  #turn(name: string): void {
    const influence = this.#influence;
    const node = nodeIn(this.#graph, name);
    const [held, form] = [this.#held.of(name), influence.form(name)];
    if (this.#graph.edges.some(({ to, split }) => to === name && split)) influence.choseRuns([name], form);
    const variables = {
      inbox: opaque(inboxMarks(held.all, form)),
      message: opaque(messageMarks(held, form)),
      previous: opaque(this.#sent.of(name)),
      index: OPAQUE,
    };
    const stance = this.#at(["nodes", name], nodeSegment(name), variables, influence.control(name));
    const path = Array.isArray(this.#graph.nodes[name]) ? stance.node : [...stance.node, "do"];
    const { result, after } = stance.tour.run(stance, node.do, path);
    const emitted =
      node.emit === undefined ? undefined : evaluate(inside(after, undefined, { result }), node.emit).marks;
    if (emitted) influence.choseToSend(name, { ...emitted, form: doubted(emitted.form), all: doubted(emitted.all) });
    this.#sent.add(name, result.marks);
    if (emitted) this.#sent.add(name, flat(emitted.all));
    // A tree's lone unit goes on as it is.
    if (node.tree) this.#sent.add(name, held);
    if (node.window || node.tree) this.#held.add(name, this.#sent.of(name));
  }

  #take(edge: Edge): void {
    const influence = this.#influence;
    const { from, to, split } = edge;
    const index = this.#graph.edges.indexOf(edge);
    let carried = this.#sent.of(from);
    const over = (): Stance => {
      const message = opaque(messageMarks(carried, influence.flags(from)));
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
      carried = stance.tour.run(stance, edge.do, [...node, "do"]).result.marks;
    }
    if (typeof split === "string") {
      const { form, all } = evaluate(over(), split).marks;
      influence.choseInbox(to, doubted(form));
      carried = raised(carried, all);
    }
    this.#held.add(to, carried);
  }

  #at(path: Path, segment: string, variables: Record<string, Foreseen>, control: Labels): Stance {
    const stance = { ...inside(this.#stance, segment, variables), node: [...this.#stance.node, "graph", ...path] };
    return { ...stance, labels: join(stance.labels, control) };
  }
}

/** By node, the marks of any of several values. */
class Gathered {
  readonly #byNode = new Map<string, { marks: Marks; changes: number }>();

  of(name: string): Marks {
    return this.#byNode.get(name)?.marks ?? UNMARKED;
  }

  add(name: string, more: Marks): void {
    const before = this.of(name);
    const changes = this.#byNode.get(name)?.changes ?? 0;
    const merged = either(before, mapLabels(more, doubted));
    const marks = changes < CHANGES_APART ? merged : flat(merged.all);
    this.#byNode.set(name, { marks, changes: changes + Number(signature(marks) !== signature(before)) });
  }
}
