/** Races and time limits can go either way. Once the journal says which, no kill may change it. */
import { describe, expect, test } from "vitest";
import { never } from "../support/http.ts";
import { latch } from "../support/tools.ts";
import { scene } from "./kill-scene.ts";

const use = (tool, key, data = null) => ({ tool, with: { key, data } });
const think = { agent: { instructions: "Think." }, prompt: "Well?" };

/**
 * Kills a run at its first commit, another at its second, and so on, and gives how each then ended. `world()` says how
 * the calls and the model behave, given `isDecided`: whether the killed process recorded a result at `decidedAt`.
 * That is undefined while it lives.
 */
async function sweep(when, steps, decidedAt, world) {
  const endings = [];
  for (let commit = 1, wasKilled = true; wasKilled; commit++) {
    const [behave, later] = [world(), []];
    let isDecided;
    const hear = (key, moment) => {
      if (isDecided !== undefined && moment === "before") later.push(key);
      return behave(key, moment, isDecided);
    };
    const { live, recorded, finish, applied } = await scene(
      { flow: { steps } },
      {
        onCall: (moment, { args }) => hear(args.key, moment),
        reply: async () => (await hear("model", "before")) ?? "Thought.",
      },
    );
    wasKilled = await live(`${when} ${commit}`);
    const before = await recorded();
    isDecided = before.some(({ type, at }) => ["fact", "tool.result"].includes(type) && at === decidedAt);

    const { run, events } = await finish();
    expect(events.slice(0, before.length)).toEqual(before);
    expect(run).toMatchObject({ status: "succeeded", waiting: [] });
    // The step after the contest reports its outcome, once.
    expect(applied.filter(({ key }) => key === "report")).toMatchObject([{ data: run.output }]);
    const acts = applied.map(({ key }) => key).filter((key) => key !== "report");
    if (isDecided) expect(later.filter((key) => key !== "report")).toEqual([]);
    endings.push({ isDecided, output: run.output, acts, events });
  }
  expect(new Set(endings.map(({ isDecided }) => isDecided))).toEqual(new Set([false, true]));
  return endings;
}

const reported = (contest) => [
  { id: "contest", ...contest },
  use("send", "report", "${{ steps.contest }}"),
  { value: "${{ steps.contest }}" },
];

const resolutions = (endings) => endings.flatMap(({ events }) => events.map(({ decision }) => decision?.kind));

describe("a race, killed at each commit, keeps its recorded winner and sends nothing more", () => {
  test("for losers that wait for approval, or are in a model call", async () => {
    const quick = [{ id: "last", ...use("read", "quick") }, { value: "quick" }];
    const race = { need: "first", parallel: { asks: use("pay", "loser"), thinks: think, quick } };
    // The read wins in the first process. In the next, the model would.
    const endings = await sweep("after", reported(race), "step contest/branch quick/step last", () => {
      const asked = latch();
      return (key, _moment, isDecided) => {
        if (key === "quick") return isDecided === undefined ? asked.opened : never();
        if (key !== "model" || isDecided !== undefined) return undefined;
        asked.open();
        return never();
      };
    });
    for (const { isDecided, output, acts } of endings)
      expect({ output, acts }).toEqual({ output: isDecided ? "quick" : "Thought.", acts: [] });
  });

  test.each([
    ["before", "applied"],
    ["after", "not-applied"],
  ])("for losers that are about to act, killed just %s it", async (when, resolution) => {
    const meet = { id: "meet", tool: "meet", with: { of: 3 } };
    // All three results share a commit. One loser hears its own before the winner does, and so begins its act.
    const parallel = {
      early: [meet, use("send", "early")],
      quick: [meet, { value: "quick" }],
      late: [meet, use("send", "late")],
    };
    const race = reported({ need: "first", parallel });
    const endings = await sweep(when, race, "step contest/branch quick/step meet", () => () => {});
    for (const { output, acts } of endings) {
      expect(output).toBe("quick");
      expect([[], ["early"]]).toContainEqual(acts);
    }
    const ofEarly = endings.filter(({ events }) => events.some(({ wait }) => wait?.args.key === "early"));
    expect(resolutions(ofEarly)).toContain(resolution);
  });
});

const slow = [use("read", "slow"), use("send", "late")];

test.each([
  ["a read and a model call", { reads: slow, thinks: [think, use("send", "late")] }],
  ["an act", { acts: [use("send", "unanswered"), ...slow] }],
])(
  "a step that times out in %s, killed at each commit, stays timed out and sends nothing more",
  async (_, parallel) => {
    const step = { parallel, timeout: "150ms", on_error: { value: "${{ error.code }}" } };
    // The first call loads the HTTP client, which cannot be given up halfway.
    const steps = [use("read", "first"), ...reported(step)];
    // Nothing in the step answers until its time-out is on record. After that, everything would.
    const endings = await sweep("after", steps, "step contest/timeout", () => (key, moment, isDecided) => {
      const isHeld = key === "unanswered" ? moment === "after" : ["slow", "model"].includes(key);
      return isHeld && !isDecided ? never() : undefined;
    });
    for (const { output, acts } of endings) {
      expect(output).toBe("timeout");
      expect([[], ["unanswered"]]).toContainEqual(acts);
    }
  },
);
