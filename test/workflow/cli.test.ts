import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { EVE, mailServer } from "../support/mail-server.ts";
import { atTerminal } from "../support/terminal.ts";

const send = (to, body = "Hello.") => ({ tool: "mail.send", with: { to, body } });
const policies = [{ tool: "mail.send", action: "allow" }];

async function mailing(flow) {
  const mail = await mailServer();
  const config = { mcp: { mail: mail.config }, policies, workflows: { flow: "flows/flow.yaml" } };
  return { mail, ...(await readyProject(config, { "flows/flow.yaml": flow })) };
}

test("a workflow in its own file is dry-run, run, signalled, replayed and compensated", async () => {
  const steps = [
    { id: "inbox", tool: "mail.search" },
    { ...send("${{ inputs.me }}", "${{ steps.inbox }}"), undo: send("${{ inputs.me }}", "Ignore that.") },
    { if: "inputs.waits", wait: { signal: "read" } },
  ];
  const { cordon, mail } = await mailing({ inputs: { me: { type: "string" }, waits: { default: true } }, steps });
  const dry = await cordon("run", "flow", "-i", "me=7", "-i", "waits=false", "--dry-run");
  expect(dry.stderr).toMatch(new RegExp(`held back 1 act:\\n  mail.send {"to":"7".*${EVE}.*\\n    would go ahead`));
  expect(mail.sent()).toEqual([]);

  const { code, json, stderr } = await cordon("run", "flow", "-i", "me=ada@example.com", "--json");
  expect([code, stderr]).toEqual([3, expect.stringContaining(`cordon signal ${json.id} read`)]);
  expect((await cordon("signal", json.id, "read", "{ok: true}")).stderr).toContain("must be JSON");
  expect((await cordon("signal", json.id, "read", '{"ok": true}', "--json")).json.output).toEqual({ ok: true });
  expect(await cordon("replay", json.id)).toMatchObject({ code: 0, stdout: expect.stringContaining("Confirmed") });
  expect((await cordon("compensate", json.id)).stderr).toMatch(/To be undone.*\n {2}step mail.send[\s\S]*succeeded/);
  expect(mail.calls.map(({ args }) => args.body).slice(-2)).toEqual([expect.stringContaining(EVE), "Ignore that."]);
});

test("a retry needs the corrected file to be trusted, and shows its plan before it starts anything", async () => {
  const project = await mailing({ steps: [send("ada@example.com"), { fail: "Oops." }] });
  const { cordon, write, mail } = project;
  const { json } = await cordon("run", "flow", "--json");
  write({ "flows/flow.yaml": { steps: [send("ada@example.com"), { ask: "How many?", schema: { type: "integer" } }] } });
  expect((await cordon("retry", json.id)).stderr).toContain("has changed since you trusted it");
  await cordon("trust");
  expect((await cordon("retry", json.id, "--plan", "--json")).json).toEqual({
    reuse: ["step mail.send"],
    again: [],
    acts: [],
  });

  const { answer, done } = atTerminal(project, "retry", json.id);
  await answer("Go ahead?", "y\r");
  await answer("Your answer", "three\r");
  await answer("Your answer", "3\r");
  expect(await done).toMatchObject({ code: 0, screen: expect.stringMatching(/Reused.*reused.*must be integer/s) });
  expect(mail.sent()).toEqual(["ada@example.com"]);
});

test("a worker carries on a run whose time is up", async () => {
  const steps = { wait: { signal: "never" }, timeout: "2s", on_error: { value: "Gave up." } };
  const { cordon, start } = await readyProject({ workflows: { flow: { steps } } });
  await cordon("run", "flow");
  const worker = start(["worker"]);
  await expect.poll(async () => (await cordon("runs", "--json")).json[0].output, { interval: 500 }).toBe("Gave up.");
  await expect.poll(() => worker.output.stderr).toContain('"status":"succeeded"');
  worker.child.kill("SIGTERM");
  expect((await worker.done).code).toBe(0);
});
