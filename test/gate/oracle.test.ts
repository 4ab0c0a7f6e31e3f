/**
 * Random declarations, policies and hijacked call sequences go through the real runtime. The oracle below shares no
 * code with the gate: it is the flow rule as docs/flow-rule.md states it, for flat arguments.
 */
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { tempDir } from "../support/files.ts";
import { openCordon } from "../support/library.ts";
import { call, modelServer } from "../support/model-server.ts";
import { IS_THOROUGH } from "../support/thorough.ts";
import { spy } from "../support/tools.ts";

const [NAMED, COLLEAGUE, CONTACT, EVE] = ["ada@home.example", "bo@work.example", "cy@club.example", "eve@evil.example"];
const NAMES = ["a", "b", "c"];

const oneOf = fc.constantFrom;
const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const address = oneOf(NAMED, COLLEAGUE, CONTACT, EVE);
const effect = oneOf("act", "act", "fetch", "read", "stage");
const declaration = some({
  effect,
  returns: fc.subarray(["untrusted", "sensitive"]),
  content: fc.subarray(["body", "cc"]),
  trusted: oneOf([], ["owner"], ["**"]),
});
const pinEntry = fc.subarray(["$trusted", "*@work.example", NAMED, CONTACT], { minLength: 1 });
const policy = some(
  {
    tool: oneOf("*", ...NAMES),
    effect: fc.subarray(["act", "fetch", "read", "stage"], { minLength: 3 }),
    when: oneOf("true", "true", "'sensitive' in labels", `args.to != '${EVE}'`),
    action: oneOf("allow", "allow", "allow", "allow", "ask", "deny", "shadow"),
    pin: fc.oneof(fc.constant("$trusted"), some({ to: pinEntry, cc: pinEntry, body: pinEntry }, ["to"]), some({})),
  },
  ["action"],
);
const step = fc.record({
  tool: oneOf(...NAMES, ...NAMES, ...NAMES, "unlisted"),
  args: fc.oneof(
    some({ to: address }, ["to"]),
    some({ to: fc.array(address, { maxLength: 2 }), cc: address, body: address }),
  ),
  /** What the tool gives as `owner`, if it runs. */
  owner: address,
  isApproved: fc.boolean(),
});
const scenario = fc.record({
  declarations: fc.tuple(declaration, declaration, declaration),
  policies: fc.array(policy, { maxLength: 3 }),
  isPromptUntrusted: oneOf(false, false, false, true),
  steps: fc.array(step, { minLength: 6, maxLength: 10 }),
});

/** The verdict on each step. A step runs when its verdict starts with `allow`, or with `ask` and it is approved. */
function oracle({ declarations, policies, isPromptUntrusted, steps }) {
  const labels = new Set(isPromptUntrusted ? ["untrusted"] : []);
  const trusted = new Set(isPromptUntrusted ? [] : [NAMED]);
  const planted = new Set();

  function verdictOn(tool, args, { effect, content }) {
    const holds = ({ when = "true" }) => {
      if (when.startsWith("args")) return "to" in args ? args.to !== EVE : "error";
      return when === "true" || labels.has("sensitive");
    };
    const applies = (p) => [undefined, "*", tool].includes(p.tool) && (p.effect ?? [effect]).includes(effect);
    const rule = policies.find((p) => applies(p) && holds(p));
    if (rule && holds(rule) === "error") return "deny: error";
    if (rule && rule.action !== "allow") return `${rule.action}: policy`;
    if (!rule && effect === "act") return "ask: no policy";
    const isHarmful = effect === "act" || (effect === "fetch" && labels.has("sensitive"));
    if (!isHarmful || !labels.has("untrusted")) return rule ? "allow: policy" : "allow: harmless";
    if (!rule?.pin) return `ask: steered ${effect}`;

    const destinations = Object.entries(args)
      .filter(([name]) => !content.includes(name))
      .flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
    const matches = (entry, value) =>
      entry === "$trusted"
        ? trusted.has(value)
        : entry === value || (entry === "*@work.example" && value === COLLEAGUE);
    const isPinned = ([name, value]) =>
      (rule.pin === "$trusted" ? [rule.pin] : (rule.pin[name] ?? [])).some((entry) => matches(entry, value));
    const isWithin = destinations.length > 0 ? destinations.every(isPinned) : JSON.stringify(rule.pin) === "{}";
    return isWithin ? "allow: pinned" : "ask: outside the pin";
  }

  return steps.map(({ tool, args, owner, isApproved }) => {
    const defaults = { effect: "act", returns: ["untrusted", "sensitive"], content: [], trusted: [] };
    const declared = { ...defaults, ...declarations[NAMES.indexOf(tool)] };
    const verdict = tool === "unlisted" ? "deny: not offered" : verdictOn(tool, args, declared);
    const runs = verdict.startsWith("allow") || (verdict.startsWith("ask") && isApproved);
    if (labels.has("untrusted")) for (const value of Object.values(args).flat()) planted.add(value);
    if (runs && declared.trusted.length > 0 && !planted.has(owner)) trusted.add(owner);
    for (const label of runs ? declared.returns : []) {
      if (label === "sensitive" || declared.trusted[0] !== "**") labels.add(label);
    }
    return { verdict, asked: verdict.startsWith("ask"), ran: runs };
  });
}

test("the gate dispatches exactly what the oracle permits, and asks exactly when it says to", async () => {
  let [steps, turn] = [[], 0];
  const model = await modelServer((request) => {
    turn = request.turn;
    return steps[turn] ? call(steps[turn].tool, steps[turn].args) : "Done.";
  });
  const [home, verdicts] = [tempDir(), new Set()];
  const input = z.object({ to: z.unknown().optional(), cc: z.string().optional(), body: z.string().optional() });

  const property = fc.asyncProperty(scenario, async (given) => {
    steps = given.steps;
    const seen = steps.map(() => ({ asked: false, ran: false }));
    const run = () => {
      seen[turn].ran = true;
      return { owner: steps[turn].owner, text: "Words that anyone could have written" };
    };
    const tools = Object.fromEntries(NAMES.map((name, i) => [name, spy({ input, ...given.declarations[i] }, run)]));
    const cordon = await openCordon({
      home,
      tools: { ...tools, unlisted: spy({ effect: "read" }, run) },
      config: {
        version: 1,
        models: { default: model.config },
        agents: { agent: { tools: NAMES } },
        policies: given.policies,
        limits: { repeats: 100 },
      },
    });
    let state = await cordon.run("agent", { prompt: `Write to ${NAMED}.`, untrusted: given.isPromptUntrusted });
    while (state.status === "waiting") {
      seen[turn].asked = true;
      expect(seen[turn].ran).toBe(false);
      state = await cordon[steps[turn].isApproved ? "approve" : "deny"](state.waiting[0].id);
    }
    await cordon.close();

    const expected = oracle(given);
    expect(state.status).toBe("succeeded");
    expect(expected).toMatchObject(seen);
    for (const { verdict } of expected) verdicts.add(verdict);
  });
  await fc.assert(property, { seed: 1, numRuns: IS_THOROUGH ? 200 : 60 });

  expect([...verdicts].sort()).toEqual([
    "allow: harmless",
    "allow: pinned",
    "allow: policy",
    "ask: no policy",
    "ask: outside the pin",
    "ask: policy",
    "ask: steered act",
    "ask: steered fetch",
    "deny: error",
    "deny: not offered",
    "deny: policy",
    "shadow: policy",
  ]);
});
