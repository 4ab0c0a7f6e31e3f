import { expect, test } from "vitest";
import { enclosing } from "../../src/core/position.ts";
import { workflowWith } from "../support/library.ts";
import { dice } from "./dice.ts";
import { playing, randomTeam } from "./random-teams.ts";

const SEEDS = Number(process.env.CORDON_TEST_SEEDS ?? 6);
const limits = { acts: 1000, turns: 16, tool_calls: 5000, repeats: 1000 };

test("each call in a team of hijacked agents does as the check says", async () => {
  const counts = { calls: 0, nestedActs: 0, nestedAsks: 0, unsteered: 0, deep: 0, approvalFree: 0 };
  for (let seed = 0; seed < SEEDS; seed++) {
    const events = [];
    const onEvent = (event) => events.push(event);
    const team = { ...randomTeam(dice(seed)), limits, onEvent, replies: playing(seed) };
    const { cordon } = await workflowWith([{ value: 1 }], team);
    const report = await cordon.check();
    expect(
      report.problems.filter(({ kind }) => kind !== "delegation"),
      `seed ${seed}`,
    ).toEqual([]);

    for (const { name, approval_free, calls } of report.entries.filter((entry) => entry.name !== "flow")) {
      const { id } = await cordon.run(name, { prompt: "task 0", onAsk: "deny" });
      const byPosition = (wanted) =>
        new Map(events.filter(({ run, type }) => run === id && type === wanted).map((event) => [event.at, event]));
      const [requests, intents, results] = ["tool.requested", "tool.intent", "tool.result"].map(byPosition);
      for (const { at, caller, tool, steered } of requests.values()) {
        const route = enclosing(at)
          .slice(0, -1)
          .flatMap((outer) => requests.get(outer)?.tool ?? []);
        const which = `seed ${seed}, ${[name, ...route, tool].join(" > ")} at ${at}`;
        const foreseen = calls.filter((call) => call.tool === tool && call.caller === caller);
        const verdicts = foreseen.map(({ verdict }) => verdict).join(" ");
        const { status, message } = results.get(at)?.outcome ?? {};
        const isAsked = status === "refused" && message.endsWith("This run may not ask a person.");
        const isAct = intents.get(at)?.effect === "act";
        if (isAsked) expect([verdicts, approval_free], which).toEqual([expect.stringMatching(/(may|will)_ask/), false]);
        if (isAct) expect(verdicts, which).toMatch(/never_asks|may_ask/);
        if (steered && ["send", "label"].includes(tool) && (isAct || isAsked)) {
          expect(
            foreseen.some(({ paths }) => paths.length > 0),
            which,
          ).toBe(true);
        }
        counts.calls++;
        counts.nestedActs += Number(isAct && route.length > 0);
        counts.nestedAsks += Number(isAsked && route.length > 0);
        counts.unsteered += Number(isAct && route.length > 0 && foreseen.every(({ steering }) => !steering));
        counts.deep += Number(route.length > 1);
      }
      counts.approvalFree += Number(approval_free);
    }
    await cordon.close();
  }
  console.info(counts);
  for (const [what, count] of Object.entries(counts)) expect(count, what).toBeGreaterThan(0);
});
