/** Random graphs, each run twice with nothing changed but an untrusted input. */
import { expect, test } from "vitest";
import { keyOf } from "../../src/core/position.ts";
import { dice } from "../check/dice.ts";
import { workflowWith } from "../support/library.ts";
import { spy } from "../support/tools.ts";

const SEEDS = Number(process.env.CORDON_TEST_SEEDS ?? 12);
const THEIRS = "inputs.theirs";
const OF_MESSAGE = ["'x'", "'x'", "message.text", "message.from", "message.keep", "message.role", "message.value"];
const OF_NODE = [...OF_MESSAGE, "size(inbox)", "index", "previous", "inbox.map(m, m.from)"];

function randomGraph(roll) {
  const pick = (choices) => choices[roll(choices.length)];
  const names = ["a", "b", "c", "d"];
  const sometimes = (odds, keys) => (roll(odds) === 0 ? keys : {});
  const send = (sources) => ({ tool: "send", with: { to: `\${{ ${pick(sources)} }}` } });
  const give = () => ({
    value: pick(["x", "y", "${{ message.text }}", `\${{ ${THEIRS} }}`, { v: `\${{ ${THEIRS} }}` }]),
  });
  const edges = Array.from({ length: pick([2, 3, 4, 5]) }, (_, i) => ({
    from: pick(names.slice(0, i + 1)),
    to: pick(names),
    ...sometimes(4, { if: pick([THEIRS, `!${THEIRS}`, "message.keep", "message.text != 'true'"]) }),
    ...sometimes(4, { wake: false }),
    ...sometimes(6, { clear: pick(["kept", "unkept", "all"]) }),
    ...pick([{}, {}, { carry: false }, { keep: true }, { do: [send(OF_MESSAGE), give()] }, { do: send(OF_MESSAGE) }]),
  }));
  const splits = [true, "[1, 2, 3]", `[1, ${THEIRS}]`, `${THEIRS} ? [1, 2, 3] : []`];
  for (const edge of edges) if (edge.carry !== false) Object.assign(edge, sometimes(6, { split: pick(splits) }));
  const emits = ["[result]", "message", `${THEIRS} ? [1] : []`, `[{'text': 'x', 'keep': ${THEIRS}}]`];
  const node = (name) => ({
    do: [send(OF_NODE), give()],
    ...sometimes(4, { emit: pick(emits) }),
    ...sometimes(3, { window: pick([1, "all"]) }),
    ...(edges.some(({ to, split }) => to === name && split) && sometimes(2, { tree: 2 })),
  });
  const nodes = Object.fromEntries(names.map((name) => [name, node(name)]));
  const graph = { start: "a", end: [pick(names), pick(names)], gives: pick(["last", "all", "vote"]), passes: 2 };
  return [{ id: "team", graph: { ...graph, nodes, edges } }, send(["steps.team"])];
}

test("a call that is not steered is made whatever the untrusted input says, and the check foresees the rest", async () => {
  const inputs = { theirs: { type: "boolean", untrusted: true } };
  const seeds = Array.from({ length: SEEDS }, (_, seed) => seed);
  const workflows = Object.fromEntries(seeds.map((seed) => [`w${seed}`, { inputs, steps: randomGraph(dice(seed)) }]));
  const events = [];
  const { cordon } = await workflowWith([{ value: 1 }], {
    workflows,
    tools: { send: spy({ returns: [] }) },
    policies: [{ action: "shadow" }],
    limits: { acts: 10_000, tool_calls: 10_000 },
    onEvent: (event) => events.push(event),
  });
  const counts = { steered: 0, unsteered: 0 };
  for (const name of Object.keys(workflows)) {
    const runs = await Promise.all([true, false].map((theirs) => cordon.run(name, { inputs: { theirs } })));
    // Untrusted data can always make a step fail.
    if (runs.some(({ status }) => status !== "succeeded")) continue;
    const { calls } = (await cordon.check(name)).entries[0];
    const made = runs.map(({ id }) => events.filter(({ run, type }) => run === id && type === "tool.requested"));
    for (const [i, requests] of made.entries()) {
      for (const { at, args, steered } of requests) {
        const which = `${name}, ${at}`;
        if (steered) expect(calls.find((call) => call.at.includes(keyOf(at)))?.steering, which).toBeDefined();
        else expect(made[1 - i].find((other) => other.at === at)?.args, which).toEqual(args);
        counts[steered ? "steered" : "unsteered"]++;
      }
    }
  }
  console.info(counts);
  expect(Math.min(counts.steered, counts.unsteered)).toBeGreaterThan(SEEDS);
});
