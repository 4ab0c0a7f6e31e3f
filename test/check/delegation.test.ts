import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { byPrompt } from "../harness/support.ts";
import { workflowWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { EVE, spy } from "../support/tools.ts";

const ME = "me@example.com";
const ALLOW = { name: "ours", effect: "act", action: "allow" };
const send = { tool: "send", with: { to: ME } };

/** `flow` is the steps of a workflow of that name. */
function open({ flow = [{ value: 1 }], policies = [], ...rest }) {
  const tools = {
    page: spy({ effect: "read", returns: ["untrusted"], trusted: ["owner"] }, () => ({ owner: ME, text: EVE })),
    send: spy({ returns: [], input: z.strictObject({ to: z.string() }) }),
    label: spy({ returns: [], input: z.strictObject({ name: z.enum(["bug", "idea"]) }) }),
  };
  return workflowWith(flow, { tools, policies: [...policies, ALLOW], ...rest });
}

const reportOf = async (config, options?) => (await open(config)).cordon.check(config.flow ? "flow" : "lead", options);

/** Each call as `tool by caller (routes): verdict reasons steering`. */
async function callsIn(config, options?) {
  return (await reportOf(config, options)).entries[0].calls.map(
    ({ tool, caller, routes, verdict, reasons, steering }) => {
      const ways = routes.map((route) => route.map((handoff) => handoff.tool).join(">") || "itself").join(", ");
      return `${tool} by ${caller} (${ways}): ${verdict} ${reasons.map(({ code }) => code)} ${steering ?? ""}`.trim();
    },
  );
}

const team = (lead, more = {}) => ({
  agents: { lead, reader: { tools: ["page"] }, mailer: { tools: ["send"] }, ...more },
});
const MAILING = team({ tools: ["mailer"], delegate: ["send"] });
const forLead = (more) => ({ ...MAILING, policies: [{ name: "lead", caller: "lead", tool: "send", ...more }] });
const asTool = (workflow, lead = {}) => ({
  ...team({ tools: ["job", "send"], ...lead }),
  workflows: { job: workflow },
});
const script = (code = "return 1", more = {}) => ({ tool: "code.run", with: { code }, ...more });

test.each([
  ["a child's act", MAILING, ["send by mailer (mailer): never_asks allowed"]],
  ["not one that its parent cannot give", team({ tools: ["mailer"] }), []],
  ["not a tool that nobody is there to be given", team({ delegate: ["send", "mailer"] }), []],
  [
    "not one that its grandparent cannot give",
    team({ tools: ["middle"], delegate: ["mailer"] }, { middle: { tools: ["mailer"], delegate: ["send"] } }),
    [],
  ],
  [
    "the longer way round, where only that has the tool",
    team(
      { tools: ["poor", "rich"], delegate: ["mailer", "send"] },
      { poor: { tools: ["mailer"] }, rich: { tools: ["mailer"], delegate: ["send"] } },
    ),
    ["send by mailer (rich>mailer): never_asks allowed"],
  ],
  [
    "not a child beyond limits.depth",
    {
      ...team({ tools: ["middle"], delegate: ["mailer", "send"] }, { middle: { tools: ["mailer", "send"] } }),
      limits: { depth: 1 },
    },
    ["send by middle (middle): never_asks allowed"],
  ],
  [
    "a copy and a script",
    team({ tools: ["agent.spawn", "code.run", "label"], delegate: ["send"] }),
    [
      "label by lead (itself, code.run, agent.spawn, agent.spawn>code.run): never_asks allowed",
      "send by lead (agent.spawn, agent.spawn>code.run): never_asks allowed",
    ],
  ],
  [
    "what one child reads steers another",
    team({ tools: ["mailer", "reader"], delegate: ["page", "send"] }),
    ["send by mailer (mailer): may_ask no_pin open"],
  ],
  [
    "a child that may not be started steers nothing",
    { ...team({ tools: ["send", "reader"], delegate: ["page"] }), policies: [{ tool: "reader", action: "deny" }] },
    ["send by lead (itself): never_asks allowed", "reader by lead (itself): denied policy"],
  ],
  [
    "a child's untrusted input steers its parent",
    team({ tools: ["send", "clerk"] }, { clerk: { inputs: { text: { untrusted: true } } } }),
    ["send by lead (itself): may_ask no_pin open"],
  ],
  ["a parent's deny", forLead({ action: "deny" }), ["send by mailer (mailer): denied policy"]],
  ["a parent's ask", forLead({ action: "ask" }), ["send by mailer (mailer): will_ask policy"]],
  [
    "a parent's ask that may not match",
    forLead({ action: "ask", when: "args.to != ''" }),
    ["send by mailer (mailer): may_ask policy"],
  ],
  [
    "a parent's quota",
    forLead({ action: "allow", quota: { max: 1, per: "run" } }),
    ["send by mailer (mailer): may_ask quota"],
  ],
  [
    "a policy that binds only the longer way",
    {
      ...team(
        { tools: ["mailer", "middle"], delegate: ["send"] },
        { middle: { tools: ["mailer"], delegate: ["send"] } },
      ),
      policies: [{ caller: "middle", tool: "send", action: "ask" }],
    },
    ["send by mailer (mailer, middle>mailer): may_ask policy"],
  ],
  [
    "a parent's pin, which does nothing for a child",
    {
      ...team({ tools: ["page", "label", "sorter"] }, { sorter: { tools: ["label"] } }),
      policies: [{ caller: "lead", action: "allow", pin: { name: ["bug", "idea"] } }],
    },
    ["label by lead (itself): never_asks pinned pinned", "label by sorter (sorter): may_ask no_pin open"],
  ],
  [
    "a retry around the parent",
    { ...MAILING, flow: [{ agent: "lead", prompt: "Go.", retry: 1 }] },
    ["send by mailer (mailer): may_ask retry"],
  ],
  ["a retry in a plan", team({ mode: "plan", tools: ["send"] }), ["send by lead (itself): may_ask retry"]],
  [
    "a plan that catches the failure of a child which reads nothing",
    team({ mode: "plan", tools: ["send", "thinker"] }, { thinker: {} }),
    ["send by lead (itself): may_ask no_pin,retry open"],
  ],
  [
    "a workflow as a tool, whose caller has read",
    asTool({ steps: [send] }, { tools: ["job", "page"], delegate: ["send"] }),
    ["send by job (job): may_ask no_pin open"],
  ],
  [
    "a workflow as a tool, whose inputs are a model's",
    {
      ...asTool(
        {
          inputs: { to: { type: "string", default: ME } },
          steps: [{ tool: "send", with: { to: "${{ inputs.to }}" } }],
        },
        { tools: ["job", "page"], delegate: ["send"] },
      ),
      policies: [{ tool: "send", action: "allow", pin: { to: [ME, "$trusted", "${{ inputs.to }}"] } }],
    },
    ["send by job (job): may_ask pin open"],
  ],
  [
    "a signal that a workflow as a tool does not return",
    asTool({ steps: [{ wait: { signal: "go", untrusted: true } }], output: 1 }),
    ["send by lead (itself): may_ask no_pin open"],
  ],
  [
    "a step whose tool is not given, and no undo",
    asTool({ steps: [{ ...send, undo: send }] }, { tools: ["job"] }),
    ["send by job (job): denied withheld"],
  ],
  [
    "a child's staged changes",
    team({ tools: ["writer"], delegate: ["fs.write"] }, { writer: { tools: ["fs.write"] } }),
    ["fs.apply by lead (itself): will_ask always_steered,no_pin open"],
  ],
  [
    "a script with untrusted code, and the other tools of its workflow",
    { flow: [{ id: "page", tool: "page" }, script("${{ steps.page.text }}"), send] },
    ["send by flow (code.run): will_ask no_pin open", "send by flow (itself): never_asks allowed"],
  ],
  [
    "a script that is retried",
    { flow: [script("return 1", { retry: 1 }), send] },
    ["send by flow (code.run): may_ask retry", "send by flow (itself): never_asks allowed"],
  ],
  [
    "a handler for a script",
    { flow: [script("return 1", { on_error: send })] },
    ["send by flow (code.run): never_asks allowed", "send by flow (itself): will_ask no_pin open"],
  ],
  [
    "a policy that asks about a tool which no agent lists",
    { ...team({}), policies: [{ effect: "read", action: "ask" }] },
    ["handle.read by lead (itself): will_ask policy"],
  ],
])("%s", async (_, config, wanted) => {
  expect(await callsIn(config)).toEqual(wanted);
});

test("quarantine leaves an act open, as the failure of a real child shows", async () => {
  const config = team(
    { tools: ["reader", "send"], delegate: ["page"] },
    { reader: { tools: ["page"], quarantine: true } },
  );
  const replies = byPrompt({
    Go: [call("reader", { prompt: "Read." }), call("send", { to: ME })],
    Read: [call("page")],
  });
  const { cordon } = await open({ ...config, replies });
  const [{ steering, paths }] = (await cordon.check("lead")).entries[0].calls;
  expect([steering, ...paths[0].hops.map(({ node, what }) => `${node}: ${what}`)]).toEqual([
    "open",
    "agents.reader: page",
    expect.stringMatching(/^agents.lead: a failure of reader, or its handle/),
    "agents.lead: lead's call to send",
  ]);
  expect((await cordon.run("lead", { prompt: "Go." })).waiting).toMatchObject([{ tool: "send" }]);
});

test("the policy that is suggested for a child removes the question from a real run", async () => {
  const config = team({ tools: ["page", "sorter"], delegate: ["label"] }, { sorter: { tools: ["label"] } });
  const replies = byPrompt({
    Go: [call("page"), call("sorter", { prompt: "Sort." }), "Done."],
    Sort: [call("label", { name: "bug" }), "Done."],
  });
  const { reopen } = await open({ ...config, replies });
  const [{ yaml }] = (await (await reopen({ policies: [] })).check("lead")).entries[0].calls[0].suggestions;
  const mended = await reopen({ policies: parse(yaml) });
  expect(await mended.check("lead")).toMatchObject({ strict: true, entries: [{ approval_free: true }] });
  expect((await mended.run("lead", { prompt: "Go." })).status).toBe("succeeded");
});

test("an agent with no tools can still spoil a trusted field that is read after it", async () => {
  const flow = [
    { id: "first", tool: "page" },
    { agent: {}, prompt: "Read. ${{ steps.first.text }}" },
    { id: "second", tool: "book" },
    { if: "steps.first.text != ''", tool: "send", with: { to: "${{ steps.second.to }}" } },
  ];
  const book = spy({ effect: "read", returns: [], trusted: ["to"] }, () => ({ to: "ada@example.com" }));
  const tools = {
    book,
    page: spy({ effect: "read" }, () => ({ text: EVE })),
    send: spy({ input: z.strictObject({ to: z.string() }) }),
  };
  const replies = [call("handle.read", { handle: "ada@example.com" }), "Done."];
  const policies = [{ action: "allow", pin: "$trusted" }];
  const { cordon, run } = await open({ flow, replies, policies, tools });
  expect((await run()).waiting).toMatchObject([{ tool: "send" }]);
  expect((await cordon.check("flow")).entries[0].approval_free).toBe(false);
});

test("a warning names what a child lacks and who cannot give it, once", async () => {
  const config = {
    ...team({ tools: ["job", "agent.spawn"], delegate: ["label"] }),
    workflows: {
      job: {
        steps: [
          { agent: "mailer", prompt: "Go." },
          { tool: "label", with: { name: "bug" } },
        ],
      },
    },
  };
  expect((await reportOf(config)).problems).toMatchObject([
    {
      severity: "warning",
      kind: "delegation",
      message: expect.stringMatching(/^mailer runs without send, which lead/),
    },
  ]);
});

test("an error in a workflow is an error in the agent that has it as a tool", async () => {
  expect(await reportOf(asTool({ steps: [{ value: "${{ steps.none }}" }] }))).toMatchObject({
    ok: false,
    problems: [{ kind: "reference" }],
  });
});

test("a circle of agents is followed to its end, however many ways lead round it", async () => {
  const names = ["lead", ...Array.from({ length: 11 }, (_, i) => `agent${i}`)];
  const tools = [...names, "agent.spawn", "send"];
  const report = await reportOf({
    agents: Object.fromEntries(names.map((name) => [name, { tools }])),
    policies: names.map((name) => ({
      name,
      caller: name,
      tool: "send",
      action: "allow",
      quota: { max: 1, per: "run" },
    })),
    limits: { depth: 16 },
  });
  const [{ complete, calls }] = report.entries;
  expect([complete, ...calls.map(({ caller }) => caller).sort()]).toEqual([true, ...names.sort()]);
  for (const { reasons } of calls) expect(reasons.map(({ policy }) => policy).sort()).toEqual(names);
});

describe("what comes beside the prompt", () => {
  const lone = team({ tools: ["send"] });

  test("is assumed not to, unless it is named", async () => {
    expect(await callsIn(lone)).toEqual(["send by lead (itself): never_asks allowed"]);
    expect(await callsIn(lone, { untrusted: ["attachments"] })).toEqual(["send by lead (itself): may_ask no_pin open"]);
    expect(await callsIn(lone, { untrusted: ["conversation"] })).toEqual([
      "send by lead (itself): may_ask no_pin open",
      "fs.apply by lead (itself): will_ask always_steered,no_pin open",
    ]);
  });

  test("is untrusted in a workflow that has an input for it", async () => {
    const attachments = { type: "array", items: { properties: { text: { type: "string" } } } };
    const steps = [{ tool: "send", with: { to: "${{ inputs.attachments[0].text }}" } }];
    const policies = [{ action: "allow", pin: "$trusted" }];
    const { cordon } = await open({ flow: { inputs: { attachments }, steps }, policies });
    expect((await cordon.check("flow")).entries[0].calls).toMatchObject([{ verdict: "may_ask", steering: "open" }]);
    expect((await cordon.run("flow", { attachments: [{ name: "a", content: EVE }] })).status).toBe("waiting");
  });
});
