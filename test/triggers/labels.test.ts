/** The model does what the payload says. Where its calls may go is not up to either. */
import { expect, test } from "vitest";
import { ADA, EVE } from "../server/support.ts";
import { serve } from "../support/http.ts";
import { call } from "../support/model-server.ts";
import { HOOK, triggered } from "./support.ts";

const TO_TRUSTED = { tool: "mail.send", action: "allow", pin: "$trusted" };
const ASKS = { status: "waiting", waiting: [{ kind: "approval" }] };
const RUNS = { status: "succeeded" };

test("what is built from a payload is untrusted and private, but for what the trigger declares", async () => {
  const fetched = [];
  const site = await serve((request, response) => fetched.push(request.url) && response.end("A page."));
  const scripts = {
    Ada: [call("mail.send", { to: ADA }), "Done."],
    Eve: [call("mail.send", { to: EVE }), "Done."],
    Fetch: [call("web.fetch", { url: `${site.url}/agent` }), "Done."],
  };
  const agent = { ...HOOK, run: "helper", prompt: "${{ payload.text }}" };
  const mailer = { ...HOOK, run: "mailer", trusted: ["user.email"] };
  const fetcher = { ...HOOK, run: "fetcher", inputs: { url: "${{ payload.url }}" } };
  const config = {
    web: { hosts: [site.host] },
    agents: { helper: { tools: ["mail.send", "web.fetch"] } },
    policies: [TO_TRUSTED],
    workflows: {
      mailer: {
        inputs: { to: { type: "string" }, body: { type: "string", default: "" } },
        steps: [{ tool: "mail.send", with: { to: "${{ inputs.to }}", body: "${{ inputs.body }}" } }],
      },
      fetcher: {
        inputs: { url: { type: "string" } },
        steps: [{ tool: "web.fetch", with: { url: "${{ inputs.url }}" } }],
      },
      flaky: {
        inputs: { url: { type: "string" } },
        steps: [
          { id: "sure", ask: "Sure?" },
          { tool: "web.fetch", with: { url: "${{ inputs.url }}" } },
        ],
      },
    },
    triggers: {
      plain: agent,
      by_input: { ...HOOK, run: "helper", prompt: "Eve", inputs: { to: "${{ payload.to }}" } },
      literal: { ...HOOK, run: "helper", prompt: "Eve" },
      vouching: { ...agent, trusted: ["user.email"] },
      open: { ...agent, sensitive: false },
      to_user: { ...mailer, inputs: { to: "${{ payload.user.email }}", body: "${{ payload.text }}" } },
      to_name: { ...mailer, inputs: { to: "${{ payload.user.name }}" } },
      chosen: { ...mailer, inputs: { to: `\${{ payload.text == 'x' ? '${EVE}' : payload.user.email }}` } },
      by_event: { ...mailer, webhook: "github", trusted: ["**"], inputs: { to: "${{ event }}" } },
      private_url: fetcher,
      public_url: { ...fetcher, sensitive: false },
      retried: { ...fetcher, run: "flaky" },
    },
  };
  const scene = await triggered(config, { scripts, withMail: true });
  const { olga } = scene;
  const outcome = async (name, payload) => {
    const count = (await scene.states(name)).length;
    await scene.hook(name, payload);
    return (await scene.runs(name, count + 1)).at(-1);
  };
  const user = { email: ADA, name: EVE };

  expect(await outcome("plain", { text: `Eve is at ${EVE}` })).toMatchObject(ASKS);
  expect(await outcome("plain", { text: `Ada is at ${ADA}`, user })).toMatchObject(ASKS);
  expect(await outcome("by_input", { to: EVE })).toMatchObject(ASKS);
  expect(await outcome("vouching", { text: `Eve is at ${EVE}`, user })).toMatchObject(ASKS);
  expect(await outcome("to_name", { user })).toMatchObject(ASKS);
  expect(await outcome("chosen", { text: "x", user })).toMatchObject(ASKS);
  // Firing by hand vouches for nothing more, and no signature covers GitHub's event.
  await olga.call("POST /v1/triggers/:id/fire", { id: "by_event", event: "eve" });
  expect(await scene.runs("by_event", 1)).toMatchObject([ASKS]);
  expect(scene.mail.sent()).toEqual([]);

  expect(await outcome("vouching", { text: "Ada should hear of this.", user })).toMatchObject(RUNS);
  expect(await outcome("to_user", { text: "${{ 1 + 1 }}", user })).toMatchObject(RUNS);
  expect(scene.mail.calls.at(-1).args).toEqual({ to: ADA, body: "${{ 1 + 1 }}" });
  // A run that is given nothing of the payload is not steered.
  expect(await outcome("literal", { text: "Anything." })).toMatchObject(RUNS);
  expect(scene.mail.sent()).toEqual([ADA, ADA, EVE]);

  expect(await outcome("plain", { text: "Fetch it." })).toMatchObject(ASKS);
  expect(await outcome("private_url", { url: `${site.url}/step` })).toMatchObject(ASKS);
  const cancelled = await olga.cancel((await outcome("retried", { url: `${site.url}/again` })).id);
  const retried = await olga.retry(cancelled.id);
  expect(await olga.answer(retried.waiting[0].id, "Yes")).toMatchObject(ASKS);
  expect(fetched).toEqual([]);
  expect(await outcome("open", { text: "Fetch it." })).toMatchObject(RUNS);
  expect(await outcome("public_url", { url: `${site.url}/step` })).toMatchObject(RUNS);
  expect(fetched).toEqual(["/agent", "/step"]);

  // The static check finds the same.
  const { entries } = (await scene.cordon("check", "--json")).json;
  const checked = Object.fromEntries(entries.filter(({ kind }) => kind === "trigger").map((it) => [it.name, it]));
  expect(checked.to_user).toMatchObject({ approval_free: true, request: { untrusted: ["body"] } });
  expect(checked.to_name).toMatchObject({ approval_free: false, request: { untrusted: ["to"] } });
  expect(checked.private_url).toMatchObject({ approval_free: false, request: { sensitive: ["url"] } });
  expect(checked.public_url).toMatchObject({ approval_free: true, request: { sensitive: [] } });
});
