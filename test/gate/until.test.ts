import { expect, test, vi } from "vitest";
import { project } from "../support/cli.ts";
import { agentWith, workflowWith } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { latch, spy } from "../support/tools.ts";

const [PAST, FUTURE] = ["2020-01-01T00:00:00+01:00", "2999-01-01T00:00:00Z"];
const lift = (until, more) => ({ name: "lift", tool: "pay", action: "allow", until, ...more });
const WIDER = { action: "allow" };
const expired = (until) => [{ tool: "pay", policy: "lift", reason: `Policy "lift" expired at ${until}.` }];

/** A time that is five seconds off, for a clock that stands still until `pass` is called. */
function soon() {
  const began = Date.now();
  const clock = vi.spyOn(Date, "now").mockReturnValue(began);
  return { until: new Date(began + 5000).toISOString(), pass: () => clock.mockReturnValue(began + 5000) };
}

test("a policy allows until its time, and then asks though a wider one follows", async () => {
  const [{ until, pass }, pay] = [soon(), spy({ returns: [] }, () => void pass())];
  const { run, cordon } = await workflowWith([{ tool: "pay" }, { tool: "pay", with: { n: 2 } }], {
    tools: { pay },
    policies: [lift(until), WIDER],
  });
  const { waiting } = await run();

  expect([pay.calls, waiting]).toMatchObject([[{}], expired(until)]);
  expect([(await cordon.approve(waiting[0].id)).status, pay.calls.length]).toEqual(["succeeded", 2]);
});

test("a resumed run is judged by the time at which it resumes", async () => {
  const [{ until, pass }, pay] = [soon(), spy()];
  const { run, reopen } = await workflowWith([{ tool: "first" }, { tool: "pay" }], {
    tools: { first: spy({ returns: [] }), pay },
    policies: [lift(until)],
  });
  const { waiting } = await run();
  pass();

  expect([(await (await reopen()).approve(waiting[0].id)).waiting, pay.calls]).toMatchObject([expired(until), []]);
});

test("a call that was allowed, and then waited for its turn until too late, asks", async () => {
  const [{ until, pass }, pay, judged] = [soon(), spy(), latch()];
  const slow = spy({ effect: "read", returns: [] }, async () => {
    await judged.opened;
    await new Promise((resolve) => setTimeout(resolve, 50));
    pass();
  });
  const { run } = await workflowWith([{ parallel: { a: [{ tool: "slow" }], b: [{ tool: "pay" }] } }], {
    tools: { slow, pay },
    policies: [lift(until)],
    limits: { concurrency: 1 },
    onEvent: ({ type, tool }) => type === "tool.requested" && tool === "pay" && judged.open(),
  });

  expect([(await run()).waiting, pay.calls]).toMatchObject([expired(until), []]);
});

test.each([
  [FUTURE, "may_ask", "succeeded", []],
  [PAST, "will_ask", "waiting", [expect.stringContaining(`policy "lift" expired at ${PAST}`)]],
])("the check agrees with a run about %s, for a caller and for a delegator", async (until, verdict, status, said) => {
  for (const caller of ["child", "agent"]) {
    const { run, cordon } = await agentWith({
      replies: [call("child", {}), "Done."],
      tools: { pay: spy({ returns: [] }) },
      agent: { tools: ["child"], delegate: ["pay"] },
      workflows: { child: { steps: [{ tool: "pay" }] } },
      policies: [lift(until, { caller }), WIDER],
    });
    const { entries, problems } = await cordon.check("agent");
    const found = entries[0].calls.find(({ tool }) => tool === "pay");

    expect([found.verdict, (await run()).status]).toEqual([verdict, status]);
    expect(found.reasons.map(({ code }) => code)).toContain(until === PAST ? "expired" : "until");
    expect(problems.map(({ message }) => message)).toEqual(said);
  }
});

test.each([
  [lift(FUTURE, { action: "deny" }), "only a policy that allows can expire"],
  [lift("2999-01-01T00:00:00"), "must be a time with its offset"],
  [lift("2999-02-30T00:00:00Z"), "must be a time with its offset"],
])("%j is refused", async (policy, why) => {
  await expect(workflowWith([{ tool: "pay" }], { tools: { pay: spy() }, policies: [policy] })).rejects.toThrow(why);
});

test("the grants show when a policy expires", async () => {
  const policies = [PAST, FUTURE].map((until) => `  - { action: allow, until: ${until} }\n`).join("");
  const { stderr } = await project({ "cordon.yaml": `version: 1\npolicies:\n${policies}` }).cordon("trust");

  expect(stderr).toContain(`allow every tool until ${PAST} (expired: it asks)\n`);
  expect(stderr).toContain(`allow every tool until ${FUTURE}\n`);
});
