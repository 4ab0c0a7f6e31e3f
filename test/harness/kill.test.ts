/** The real CLI gets SIGKILL inside a child and inside a script, and the run is then carried to its end. */
import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { openCordon } from "../support/library.ts";
import { mailServer } from "../support/mail-server.ts";
import { call, modelServer } from "../support/model-server.ts";
import { byPrompt, lastText } from "./support.ts";

const PRELOAD = `--import=${new URL("../support/kill-at-commit.js", import.meta.url)}`;
const [ADA, BOB] = ["ada@example.com", "bob@example.com"];
const send = (to) => call("mail.send", { to });

const CASES = {
  "a child": { Go: [call("agent.spawn", { prompt: "Send." }), "Done."], Send: [send(ADA), send(BOB), "Sent."] },
  "a script": {
    Go: [
      call("code.run", {
        code: `for (const to of ["${ADA}", "${BOB}"]) await tools.mail.send({ to, body: String(Math.random()) })`,
      }),
      "Done.",
    ],
  },
};

async function scene(scripts) {
  const hooks = { onCall() {} };
  const [mail, model] = [await mailServer({ onCall: () => hooks.onCall() }), await modelServer(byPrompt(scripts))];
  const config = {
    models: { default: model.config },
    mcp: { mail: mail.config },
    agents: { lead: { tools: ["mail.send", "agent.spawn", "code.run"] } },
    policies: [{ tool: "mail.send", action: "allow" }],
  };
  const project = await readyProject(config);
  const reopen = (changes) => {
    project.write({ "cordon.yaml": { version: 1, ...config, ...changes } });
    return openCordon({ home: project.home, config: `${project.directory}/cordon.yaml` });
  };
  const cordon = await reopen();
  const start = (env) => {
    mail.calls.length = 0;
    return project.start(["run", "lead", "Go."], { env });
  };

  /** Does what an honest operator would. Resolves to how many acts were uncertain. */
  async function recover() {
    let [state, uncertain] = [await cordon.resume((await cordon.list({ limit: 1 }))[0].id), 0];
    for (let [wait] = state.waiting; wait; [wait] = state.waiting, uncertain++) {
      state = await cordon.resolve(wait.id, { applied: mail.sent().includes(wait.args.to) });
    }
    expect(state).toMatchObject({ status: "succeeded", output: "Done." });
    expect(mail.sent()).toEqual([ADA, BOB]);
    return uncertain;
  }
  return { hooks, mail, start, recover, reopen };
}

test.for(Object.keys(CASES))("a kill after any commit of a run with %s repeats no act", async (name) => {
  const { start, recover } = await scene(CASES[name]);
  let [commit, uncertain] = [1, 0];
  while ((await start({ NODE_OPTIONS: PRELOAD, KILL_AT: `after ${commit++}` }).done).signal)
    uncertain += await recover();
  expect(commit).toBeGreaterThan(7);
  expect(uncertain).toBe(2);
});

test.for(Object.keys(CASES))(
  "a kill while %s's second act is being applied leaves only that one uncertain",
  async (name) => {
    const { hooks, mail, start, recover } = await scene(CASES[name]);
    const { child, done } = start();
    hooks.onCall = () => mail.sent().includes(BOB) && child.kill("SIGKILL") && done;
    expect((await done).signal).toBe("SIGKILL");
    expect(await recover()).toBe(1);
  },
);

test.for([
  ["a child", "may no longer be started", { agents: { lead: { tools: ["mail.send"] } } }, /withdrawn.*partly done/],
  ["a script", "now reaches a cap before it", { code: { calls: 1 } }, /1 calls at most/],
])("an act that a kill left uncertain holds up the run, though %s %s", async ([name, , changes, told]) => {
  const [first] = CASES[name].Go;
  const { hooks, mail, start, reopen } = await scene({ ...CASES[name], Go: [first, lastText] });
  const { child, done } = start();
  hooks.onCall = () => mail.sent().includes(BOB) && child.kill("SIGKILL") && done;
  await done;
  const cordon = await reopen(changes);
  const { status, waiting } = await cordon.resume((await cordon.list({ limit: 1 }))[0].id);
  expect({ status, waiting }).toMatchObject({ status: "waiting", waiting: [{ kind: "uncertain", args: { to: BOB } }] });
  expect((await cordon.resolve(waiting[0].id, { applied: true })).output).toMatch(told);
  expect(mail.sent()).toEqual([ADA, BOB]);
});
