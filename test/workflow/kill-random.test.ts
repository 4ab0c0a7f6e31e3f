/** A random workflow is run twice: undisturbed, and by one process after another that each get SIGKILL. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { numberFor } from "../support/operator.js";
import { scene } from "./kill-scene.ts";
import { randomWorkflows } from "./kill-workflows.ts";

const CASES = Number(process.env.CORDON_TEST_CASES ?? 3);
const SEED = Number(process.env.CORDON_TEST_SEED ?? 1);

const when = fc.constantFrom("before", "after");
/** Whichever comes first, so that a process which meets no act is killed all the same. */
const killPoint = fc.oneof(
  fc.record({ when, commit: fc.integer({ min: 1, max: 8 }) }),
  fc.record({ when, commit: fc.integer({ min: 8, max: 14 }), act: fc.integer({ min: 1, max: 2 }) }),
);

/** An agent that has tools reads and acts at once. Its answer depends on all that it has been told. */
function reply({ turn, body }) {
  if (turn > 0 || !body.tools?.length) return `Noted ${numberFor(body.messages)}.`;
  const [key] = body.messages.at(-1).content.split(" ");
  return [call("browse", { key: `${key}.browse` }), call("send", { key, data: numberFor(body.messages) })];
}

/** All that must come out the same. Branches interleave as they please, so order is left out. */
function outcomeOf({ run: { status, output, error, usage }, events }, applied) {
  const sorted = (list) => list.map((item) => JSON.stringify(item)).sort();
  const results = events.filter(({ type }) => type.endsWith(".result"));
  const asked = events.filter(({ type, wait }) => type === "wait.opened" && wait.kind !== "uncertain");
  return {
    ...{ status, output, error, calls: usage.tool_calls },
    acts: sorted(applied),
    results: sorted(results.map(({ at, outcome }) => [at, outcome])),
    asked: sorted(asked.map(({ at, wait }) => [at, wait.kind])),
  };
}

async function killedRun(workflows, points, tally) {
  let [point, acts] = [{}, 0];
  const onCall = (when, { isAct }) => isAct && when === point.when && ++acts === point.act && killed.kill();
  const killed = await scene(workflows, { reply, onCall });
  for (point of points) {
    acts = 0;
    if (!(await killed.live(`${point.when} ${point.commit}`))) break;
    tally[acts >= point.act ? "kills in an act" : "kills at a commit"]++;
  }
  point = {};
  const end = await killed.finish();
  for (const { decision } of end.events) if (decision && decision.kind in tally) tally[decision.kind]++;
  return outcomeOf(end, killed.applied);
}

test("a killed workflow gives the same result and makes the same acts, none of them twice", {
  timeout: 120_000 * CASES,
}, async () => {
  const tally = { succeeded: 0, failed: 0, acts: 0, "kills at a commit": 0, "kills in an act": 0 };
  Object.assign(tally, { applied: 0, "not-applied": 0, approved: 0, denied: 0, answered: 0, signalled: 0 });

  const points = fc.array(killPoint, { minLength: 4, maxLength: 7 });
  const property = fc.asyncProperty(fc.gen(), points, async (draw, points) => {
    const workflows = randomWorkflows((n) => draw(fc.nat, n - 1));
    const calm = await scene(workflows, { reply });
    const expected = outcomeOf(await calm.finish(), calm.applied);
    const shown = JSON.stringify(workflows);
    expect([undefined, "fail", "tool", "refused"], shown).toContain(expected.error?.code);
    expect(new Set(calm.applied.map(({ key }) => key)).size, shown).toBe(calm.applied.length);

    // How many commits come before an act depends on timing, so one kill in each case waits for the act itself.
    const atFirstAct = { when: (tally.succeeded + tally.failed) % 2 ? "before" : "after", commit: 1e6, act: 1 };
    const all = calm.applied.length > 0 ? [atFirstAct, ...points] : points;
    expect(await killedRun(workflows, all, tally), shown).toEqual(expected);
    tally[expected.status]++;
    tally.acts += calm.applied.length;
  });
  await fc.assert(property, { seed: SEED, numRuns: CASES, unbiased: true, endOnFailure: true });

  if (process.env.CORDON_TEST_CASES) console.log(tally);
  for (const kind of ["succeeded", "kills at a commit", "kills in an act", "applied", "not-applied", "approved"])
    expect(tally[kind], kind).toBeGreaterThan(0);
});
