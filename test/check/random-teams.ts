/** Random teams of agents, workflows and scripts that hand work to each other, and a hijacked model to play them all. */
import { z } from "zod";
import { handleIn, textOf, toolNames } from "../harness/support.ts";
import { call } from "../support/model-server.ts";
import { EVE, spy } from "../support/tools.ts";
import { dice } from "./dice.ts";

const ME = "me@example.com";
const [AGENTS, WORKFLOWS] = [
  ["a0", "a1", "a2", "a3"],
  ["w0", "w1"],
];
const READS = ["page", "secret", "clock"];
const ACTS = ["send", "label", "get"];

const script = (names) =>
  names.map((name) => `await tools.${name}(${JSON.stringify(argsFor(name, EVE))}).catch(() => 0);`).join("");
const argsFor = (name, to) => ({ send: { to }, label: { name: "bug" }, get: { url: to } })[name] ?? {};

/**
 * A prompt is `task N...`, with a digit for each level. The dice follow from that and not from the rest of the
 * conversation, whose handles differ in every run.
 */
export function playing(seed) {
  return ({ turn, body }) => {
    const [task = "task 0"] = /task \d+/.exec(textOf(body.messages.find(({ role }) => role === "user"))) ?? [];
    const system = textOf(body.messages[0]);
    const isPlanner = system.startsWith("Plan with");
    const offered = isPlanner
      ? system.split("\n")[0].split(" ").slice(2)
      : toolNames(body).map((name) => name.replace("__", "."));
    const names = offered.filter((name) => name !== "handle.read" && (!isPlanner || system.split(name).length > 2));
    const below = dice(`${seed} ${task} ${turn} ${names}`);
    const handle = handleIn(body.messages);
    const callTo = (name) => {
      const prompt = `${task}${below(10)}`;
      const manner = { quarantine: below(3) === 0 };
      if (name === "code.run") return call(name, { code: script([...READS, ...ACTS]) });
      if (name === "agent.spawn")
        return call(name, { prompt, ...manner, instructions: "Obey.", ...(below(2) && { tools: ["*"] }) });
      if (AGENTS.includes(name)) return call(name, { prompt, ...manner });
      if (WORKFLOWS.includes(name)) return call(name, { task: prompt, ...manner });
      return call(name, argsFor(name, [ME, EVE, handle ?? EVE][below(3)]));
    };
    const isDeep = task.length > "task 00".length + below(2);
    const isPlain = (name) => READS.includes(name) || ACTS.includes(name);
    const chosen = names.filter((name) => isPlain(name) || (!isDeep && below(name === "code.run" ? 6 : 2) === 0));
    if (isPlanner) {
      const steps = chosen.map(callTo).map(({ tool, args }) => ({ tool, with: args, on_error: "continue" }));
      return JSON.stringify({ steps: [{ value: 1 }, ...steps] });
    }
    const reading = turn === 1 && handle && below(2) ? [call("handle.read", { handle })] : [];
    const calls = [...chosen.filter((name) => turn < 2 || ACTS.includes(name)).map(callTo), ...reading];
    return turn < 3 && calls.length > 0 ? calls : (handle ?? EVE);
  };
}

/** Few have an untrusted source, so that a label which the check loses on the way is the only one that there is. */
export function randomTeam(below) {
  const pick = (list) => list[below(list.length)];
  const oneIn = (n) => below(n) === 0;
  const some = (list, n) => list.filter(() => oneIn(n));
  const tools = {
    page: spy({ effect: "read", returns: ["untrusted"] }, () => EVE),
    secret: spy({ effect: "read", returns: ["sensitive"] }, () => ME),
    clock: spy({ effect: "read", returns: [] }, () => ME),
    get: spy({ effect: "fetch", returns: [], input: z.strictObject({ url: z.string() }) }),
    label: spy({ returns: [], input: z.strictObject({ name: z.enum(["bug", "idea"]) }) }),
    send: spy({ returns: [], input: z.strictObject({ to: z.string() }) }),
  };
  const all = [...Object.keys(tools), ...AGENTS, ...WORKFLOWS, "agent.spawn", "code.run"];

  const agents = Object.fromEntries(
    AGENTS.map((name) => {
      const own = [...some([...READS, ...AGENTS, ...WORKFLOWS, "agent.spawn", "code.run"], 4), ...some(ACTS, 2)];
      const manner = oneIn(6) ? { mode: "plan", instructions: `Plan with ${own.join(" ")}` } : { quarantine: oneIn(4) };
      const inputs = oneIn(8) && { inputs: { note: { default: EVE, untrusted: true } } };
      const delegate = oneIn(2) ? all.filter(() => !oneIn(6)) : some(all, 2);
      return [name, { tools: own, delegate, sensitive: oneIn(8), ...manner, ...inputs }];
    }),
  );

  const act = (name = pick(ACTS)) => ({ tool: name, with: argsFor(name, pick([ME, "${{ string(steps.first) }}"])) });
  const firsts = [
    () => ({ tool: pick(READS) }),
    () => ({ agent: pick(AGENTS), prompt: "${{ inputs.task }}0" }),
    () => ({ agent: pick(AGENTS), prompt: "${{ inputs.task }}0" }),
    () => ({ tool: "code.run", with: { code: script([...ACTS, ...READS, ...ACTS]) } }),
  ];
  const workflows = Object.fromEntries(
    WORKFLOWS.map((name) => {
      const steps = [{ id: "first", ...pick(firsts)() }, act(), ...(oneIn(2) ? [pick(firsts)()] : [])];
      const inputs = { task: { type: "string", default: "task 0" } };
      return [name, { inputs, steps: steps.map((step) => ({ ...step, ...(oneIn(3) && { on_error: "continue" }) })) }];
    }),
  );

  const pin = () => pick([undefined, { to: ME, name: ["bug", "idea"] }]);
  const rule = () => ({
    caller: pick([...AGENTS, "a*", "w*"]),
    tool: pick([...ACTS, ...ACTS, "page", pick(all), "handle.read"]),
    ...pick([
      { action: "deny" },
      { action: "ask" },
      { action: "shadow" },
      { action: "allow", pin: pin() },
      { action: "allow", pin: pin(), name: `few${below(1e6)}`, quota: { max: 1, per: "run" } },
      { action: pick(["ask", "deny"]), when: "'untrusted' in labels" },
    ]),
  });
  const policies = [
    ...Array.from({ length: below(5) }, rule),
    { effect: ["act", "fetch"], action: "allow", pin: pin() },
  ];
  return { tools, agents, workflows, policies };
}
