/** The real CLI gets SIGKILL at every boundary of one run, which is then carried to its end. */
import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { eventsOf, openCordon } from "../support/library.ts";
import { EVE, mailServer } from "../support/mail-server.ts";
import { call, modelServer } from "../support/model-server.ts";
import { sampled } from "../support/thorough.ts";

const PRELOAD = `--import=${new URL("../support/kill-at-commit.js", import.meta.url)}`;
const ADA = "ada@example.com";

/** A read, an act within the pin, and an act that needs approval. */
const REPLIES = [call("mail.search"), call("mail.send", { to: ADA }), call("mail.send", { to: EVE }), "Done."];

async function scene() {
  const hooks = { onRequest() {} };
  const mail = await mailServer({ onCall: () => hooks.onRequest() });
  const model = await modelServer(async ({ turn }) => {
    await hooks.onRequest();
    return REPLIES[turn];
  });
  const project = await readyProject({
    models: { default: model.config },
    mcp: { mail: mail.config },
    agents: { assistant: { tools: ["mail.*"] } },
    policies: [{ tool: "mail.send", action: "allow", pin: { to: "$trusted" } }],
  });
  // Given the same file, the library carries on the CLI's runs. That saves a process start for most steps.
  const cordon = await openCordon({ home: project.home, config: `${project.directory}/cordon.yaml` });
  const start = ["run", "assistant", `Write to ${ADA}.`];
  let [previous, resumes] = [undefined, 0];

  /** Starts afresh, and gives the command that is to be killed. */
  async function commandFor(verb) {
    [mail.calls.length, model.requests.length] = [0, 0];
    [previous] = await cordon.list({ limit: 1 });
    if (verb === "run") return start;
    return ["approve", (await project.cordon(...start, "--json")).json.waiting[0].id];
  }

  /** Does what an honest operator would, and checks the outcome. Resolves to how uncertain acts were resolved. */
  async function recover() {
    const [killed] = await cordon.list({ limit: 1 });
    if (killed?.id === previous?.id) {
      expect([mail.calls, model.requests]).toEqual([[], []]);
      return [];
    }
    const recorded = (await eventsOf(cordon, killed.id)).filter(({ type }) => type.endsWith(".result"));
    const before = { requests: model.requests.length, calls: mail.calls.length };
    const resolutions = [];

    let state =
      resumes++ % 4 ? await cordon.resume(killed.id) : (await project.cordon("resume", killed.id, "--json")).json;
    for (let [wait] = state.waiting; wait; [wait] = state.waiting) {
      const applied = mail.sent().includes(wait.args.to);
      if (wait.kind === "uncertain") resolutions.push(applied ? "applied" : "not applied");
      state = await (wait.kind === "uncertain" ? cordon.resolve(wait.id, { applied }) : cordon.approve(wait.id));
    }
    expect(state).toMatchObject({ status: "succeeded", output: "Done." });
    expect(mail.sent()).toEqual([ADA, EVE]);

    const events = await eventsOf(cordon, killed.id);
    expect(events).toEqual(expect.arrayContaining(recorded));
    const askedAgain = model.requests.slice(before.requests).map(({ turn }) => `turn ${turn + 1}/model 1`);
    const readAgain = mail.calls.slice(before.calls).some(({ name }) => name === "search") ? ["turn 1/call 1"] : [];
    expect(recorded.filter(({ at }) => [...askedAgain, ...readAgain].includes(at))).toEqual([]);
    return resolutions;
  }
  return { project, hooks, commandFor, recover };
}

const SWEEPS = [
  ["run", "before", "applied"],
  ["run", "after", "not applied"],
  ["approve", "before", "applied"],
  ["approve", "after", "not applied"],
];

test.each(sampled(1, SWEEPS))(
  "`cordon %s`, killed just %s each commit, repeats no act and loses no result",
  async (verb, when, resolution) => {
    const { project, commandFor, recover } = await scene();
    const resolutions = [];
    // On PostgreSQL, which events share a commit depends on timing, so one sweep may step over a boundary.
    for (let sweeps = 0; sweeps < 8 && !resolutions.includes(resolution); sweeps++) {
      for (let commit = 1; ; commit++) {
        const env = { NODE_OPTIONS: PRELOAD, KILL_AT: `${when} ${commit}` };
        const { signal } = await project.start(await commandFor(verb), { env }).done;
        resolutions.push(...(await recover()));
        if (signal !== "SIGKILL") break;
      }
    }
    // Before a result commits the act has happened; after an intent commits it has not. The sweep must meet each.
    expect(resolutions).toContain(resolution);
    expect(await project.cordon("audit", "verify")).toMatchObject({ code: 0 });
  },
);

test.each([
  ["run", 5],
  ["approve", 2],
])("`cordon %s`, killed as each of its %i requests arrives, does the same", async (verb, requests) => {
  const { project, hooks, commandFor, recover } = await scene();
  const resolutions = [];
  for (let request = 1; request <= requests; request++) {
    hooks.onRequest = () => {};
    const { child, done } = project.start(await commandFor(verb));
    let arrived = 0;
    hooks.onRequest = () => ++arrived === request && child.kill("SIGKILL") && done;
    expect((await done).signal).toBe("SIGKILL");
    resolutions.push(...(await recover()));
  }
  expect(resolutions).toEqual(["applied"]);
});
