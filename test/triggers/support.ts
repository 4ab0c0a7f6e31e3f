import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { served } from "../server/support.ts";

export const SECRET = `whsec_${Buffer.from("a key that only these tests use").toString("base64")}`;

/** The keys of a trigger that takes Standard Webhooks. */
export const HOOK = { webhook: "standard", secret: { env: "HOOK_SECRET" } };
/** The keys of a trigger whose run gives its payload as its output. */
export const ECHO = { run: "echo", inputs: { it: "${{ payload }}" } };

export const WORKFLOWS = {
  echo: { inputs: { it: {} }, steps: [{ value: "${{ inputs.it }}" }] },
  /** It goes on until it is answered. */
  hold: { steps: [{ ask: "Go on?" }] },
};

/** The headers that the Standard Webhooks library sends with this body. */
export function signed(body, { id = randomUUID(), time = new Date(), secret = SECRET } = {}) {
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(time / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, time, body),
  };
}

/** A server as `served` gives it, with `WORKFLOWS` beside those of `config`, and an operator called `olga`. */
export async function triggered(config, { env, ...options } = {}) {
  const whole = (given) => ({ ...given, workflows: { ...WORKFLOWS, ...given.workflows } });
  const scene = await served({ ...options, config: whole(config), env: { HOOK_SECRET: SECRET, ...env } });
  const olga = await scene.as("olga", "operator");

  /** Oldest first. */
  const deliveries = async (id) => (await olga.call("GET /v1/triggers/:id/deliveries", { id, limit: 1000 })).reverse();
  const states = async (name) => (await deliveries(name)).map(({ state }) => state);

  /** The runs of a trigger, once it has had this many deliveries, none of them waits, and each run has ended or waits. */
  async function runs(name, count) {
    const isDone = (all) => all.length >= count && !all.includes("waiting");
    await expect.poll(() => states(name), { interval: 50, message: name }).toSatisfy(isDone);
    const begun = (await deliveries(name)).filter(({ run }) => run);
    return Promise.all(begun.map(async ({ run }) => olga.settled(await olga.get(run))));
  }

  return Object.assign(scene, {
    olga,
    deliveries,
    states,
    runs,
    outputs: async (name, count) => (await runs(name, count)).map(({ output }) => output),
    standing: async (name) => (await olga.call("GET /v1/triggers", {})).find((trigger) => trigger.name === name),

    hook(name, payload = {}, options = {}) {
      const body = JSON.stringify(payload);
      return scene.send(`POST /hooks/${name}`, body, signed(body, options));
    },

    reload(next) {
      scene.configure(whole(next));
      return olga.send("POST /v1/reload");
    },

    async kill() {
      scene.server.child.kill("SIGKILL");
      await scene.server.done;
    },
  });
}
