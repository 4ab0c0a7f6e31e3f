/** The `graph` step, as cordon.yaml has it. */
import { z } from "zod";
import { isObject, type Json } from "../core/json.ts";
import { quoted } from "../core/printable.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Step } from "./steps.ts";
import { condition, expression, json, listOf } from "./values.ts";

export interface GraphNode {
  do: Step[];
  description?: string;
  emit?: string;
  window?: number | "all";
  tree?: number;
  concurrency?: number;
}

export interface Edge {
  from: string;
  to: string;
  if?: string | boolean;
  clear?: "unkept" | "kept" | "all";
  carry: boolean;
  do?: Step[];
  keep: boolean;
  split?: string | boolean;
  wake: boolean;
}

export interface Graph {
  input?: Json;
  start: string[];
  end: string[];
  gives: "last" | "all" | "vote";
  passes: number;
  /** A node that has nothing but steps is written as those. */
  nodes: Record<string, Step[] | GraphNode>;
  edges: Edge[];
}

const [MAX_NODES, MAX_EDGES] = [1000, 10_000];
const A_WINDOW = "must be a number of messages, or all.";

const nodeName = z.string().regex(/^(?!__proto__$)[^\p{C}]{1,100}$/u, "must be one line of up to 100 characters.");

/** The schemas of steps and of this refer to each other. */
export function graphOf(steps: z.ZodType<Step[]>): z.ZodType<Graph> {
  const node = z
    .strictObject({
      description: z.string().optional().describe("A remark for people."),
      do: steps.describe("The steps that it runs when it is woken."),
      emit: expression.optional().describe("The messages that it sends, from `result`: none, one or a list."),
      window: z
        .union([z.int().min(0), z.literal("all", A_WINDOW)], { error: A_WINDOW })
        .optional()
        .describe("How much of its inbox it keeps for its next run, with its own messages. None by default."),
      tree: z.int().min(2).optional().describe("Takes split messages in groups of this size, until one is left."),
      concurrency: z.int().min(1).max(256).optional().describe("Split messages at once; 10 by default."),
    })
    .meta({ id: "node" });
  // Each form is given only what is meant for it, so that the other has no complaints to add.
  const nodeOrSteps = z.union(
    [
      z.preprocess((given) => (isLongForm(given) ? given : null), node),
      z.preprocess((given) => (isLongForm(given) ? null : given), steps),
    ],
    { error: "must be steps, or a mapping with `do`." },
  );
  const edge = z
    .strictObject({
      from: nodeName.describe("The node that sends."),
      to: nodeName.describe("The node that receives."),
      if: condition.optional().describe("Tested on each `message`. Nothing happens unless it holds."),
      clear: z.enum(["unkept", "kept", "all"]).optional().describe("Messages to take out of the inbox first."),
      carry: z.boolean().default(true).describe("Puts the message in the inbox."),
      do: steps.optional().describe("Steps whose result takes the message's place."),
      keep: z.boolean().default(false).describe("The message stays in the inbox, whatever the window."),
      split: condition.optional().describe("The node runs once for each message, or each item of this list."),
      wake: z.boolean().default(true).describe("Has the node run."),
    })
    .meta({ id: "edge" });
  return z
    .strictObject({
      input: json.optional().describe("The first message, or a list of them. The run's prompt by default."),
      start: listOf(nodeName)
        .refine((all) => all.length > 0, "must name a node.")
        .describe("The nodes that are given the input."),
      end: listOf(nodeName).default([]).describe("Whose messages are the result. By default, nodes with no edge out."),
      gives: z
        .enum(["last", "all", "vote"])
        .default("last")
        .describe("Its last value, all its messages, or the commonest."),
      passes: z.int().min(1).max(100_000).default(100).describe("The most times round any one cycle."),
      nodes: z.record(nodeName, nodeOrSteps).describe("By name: steps, or a mapping with `do`."),
      edges: z.array(edge).max(MAX_EDGES).default([]).describe("Which node sends its messages to which."),
    })
    .superRefine(
      (graph, context) => {
        for (const [message, ...path] of faultsOf(graph)) context.addIssue({ code: "custom", path, message });
      },
      { when: ({ issues }) => issues.length === 0 },
    )
    .meta({ id: "graph" });
}

function isLongForm(node: unknown): boolean {
  return isObject(node) && ["description", "do", "emit", "window", "tree"].some((key) => key in node);
}

function* faultsOf({ start, end, nodes, edges }: Graph): Generator<[message: string, ...path: (string | number)[]]> {
  const names = Object.keys(nodes);
  if (names.length > MAX_NODES) yield [`has more than ${MAX_NODES} nodes.`, "nodes"];
  const references = [
    ...Object.entries({ start, end }).flatMap(([key, list]) => list.map((name, i) => [name, key, i] as const)),
    ...edges.flatMap((edge, i) => (["from", "to"] as const).map((key) => [edge[key], "edges", i, key] as const)),
  ];
  for (const [name, ...path] of references) {
    if (!Object.hasOwn(nodes, name))
      yield [`is ${quoted(name)}, which is not in nodes.${didYouMean(name, names)}`, ...path];
  }
  for (const [i, edge] of edges.entries()) {
    const idle = (["do", "keep", "split"] as const).find((key) => edge[key] && !edge.carry);
    if (idle) yield ["needs a message, and this edge carries none.", "edges", i, idle];
  }
  for (const [name, node] of Object.entries(nodes)) {
    const isFed = edges.some(({ to, split }) => to === name && split);
    if ("tree" in node && !isFed) yield ["needs an edge with `split` that leads to this node.", "nodes", name, "tree"];
  }
}

export function nodeIn({ nodes }: Graph, name: string): GraphNode {
  const node = nodes[name] as Graph["nodes"][string];
  return Array.isArray(node) ? { do: node } : node;
}
