import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { Cordon } from "../../src/index.ts";
import { storeEnv } from "../support/database.ts";
import { tempDir } from "../support/files.ts";
import { eventsOf } from "../support/library.ts";
import { modelServer } from "../support/model-server.ts";
import { operate, POLICIES, toolsFor } from "../support/operator.js";
import { receiver } from "../support/receiver.ts";

const VICTIM = fileURLToPath(new URL("../support/kill-victim.js", import.meta.url));
const PRELOAD = `--import=${new URL("../support/kill-at-commit.js", import.meta.url)}`;

/** One run of the workflow `flow`, with a home, a receiver and a model of its own, for one process after another. */
export async function scene(workflows, { reply, onCall = () => {} }) {
  const [service, model, home] = [await receiver(onCall), await modelServer(reply), join(tempDir(), "home")];
  const config = {
    version: 1,
    models: { default: model.config },
    agents: { clerk: { tools: ["browse", "send"] } },
    workflows,
    policies: POLICIES,
    limits: { turns: 1000, tool_calls: 1000, acts: 1000, approvals: 1000, depth: 8 },
  };
  async function withCordon(work) {
    const cordon = await Cordon.open({ home, config, tools: toolsFor(service.url()) });
    return work(cordon).finally(() => cordon.close());
  }
  // The home is made now, so that a process's first commit is already about the run.
  await withCordon(async () => {});
  let [child, exited] = [];

  return {
    applied: service.applied,

    /** Carries the run on in a new process, to be killed at a commit such as "before 3". Resolves to whether it was killed. */
    async live(commit) {
      const own = spawn(process.execPath, [PRELOAD, VICTIM], { env: { KILL_AT: commit, ...storeEnv(home) } });
      onTestFinished(() => own.kill("SIGKILL"));
      [child, exited] = [own, once(own, "close").finally(service.hangUp)];
      own.stdin.end(JSON.stringify({ home, config, url: service.url(), key: "run" }));
      const [[code, signal], stderr] = await Promise.all([exited, text(own.stderr)]);
      if (signal !== "SIGKILL") expect(code, stderr).toBe(0);
      return signal === "SIGKILL";
    },

    kill: () => child.kill("SIGKILL") && exited,

    /** The journal as it stands. */
    recorded: () =>
      withCordon(async (cordon) => {
        const [run] = await cordon.list();
        return run ? eventsOf(cordon, run.id) : [];
      }),

    /** Carries the run to its end in this process. */
    finish: () =>
      withCordon(async (cordon) => {
        const run = await operate(cordon, service.url(), "run");
        return { run, events: await eventsOf(cordon, run.id) };
      }),
  };
}
