import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { runAs } from "../audit/support.ts";
import { served } from "../server/support.ts";
import { execute } from "../support/database.ts";
import { EDIT, inbox, restart } from "./support.ts";

const SECRET = `whsec_${btoa("a signing secret of 32 bytes ...")}`;
const idsIn = (requests) => requests.map(({ headers }) => headers["webhook-id"]);
const failures = (scene) => scene.logs().filter(({ event }) => event === "notify.failed");

test("an approval is announced once on each channel, with a link and no content", async () => {
  const [hook, elsewhere] = [await inbox(), await inbox()];
  const slack = await inbox((count, response) => {
    response.setHeader("location", elsewhere.url);
    return count === 1 ? 307 : 200;
  });
  const scene = await served({
    withMail: true,
    env: { SECRET, SLACK: `${slack.url}/services/PRIVATE` },
    config: { notify: { hook: { url: hook.url, secret: { env: "SECRET" } }, team: { slack: { env: "SLACK" } } } },
  });
  const ada = await scene.as("ada<!channel>", "user");
  await runAs(ada, "Ask.");
  const { id: run, waiting } = await runAs(ada, "Leak PRIVATE.");
  const [{ id, expires_at }] = waiting;
  await expect.poll(() => scene.logs().filter(({ event }) => event === "notify.sent")).toHaveLength(2);

  const url = `${scene.url}/approvals/${id}`;
  expect(hook.requests.map(({ text, headers }) => new Webhook(SECRET).verify(text, headers))).toEqual([
    {
      ...{ type: "approval.waiting", timestamp: expect.any(String) },
      data: { id, url, tool: "mail.send", run, name: "helper", principal: "ada<!channel>", expires_at },
    },
  ]);
  expect(slack.taken()).toMatchObject([{ path: "/services/PRIVATE" }]);
  expect(JSON.parse(slack.taken()[0].text).blocks.map(({ text }) => [text.type, text.text])).toEqual([
    ["plain_text", "helper wants to call mail.send, for ada&lt;!channel&gt;."],
    ["mrkdwn", `<${url}|Review it in Cordon>`],
  ]);
  expect(elsewhere.requests).toEqual([]);
  expect(failures(scene)).toMatchObject([{ channel: "team", error: `${slack.host} answered HTTP 307.` }]);
  const sent = await scene.chain("approval.notifying");
  expect(sent.map(({ channel, attempt, credentials }) => `${channel} ${attempt} ${credentials}`).sort()).toEqual([
    "hook 1 env:SECRET",
    "team 1 env:SLACK",
    "team 2 env:SLACK",
  ]);
  expect(JSON.stringify([slack.taken()[0].text, scene.logs(), sent])).not.toMatch(/PRIVATE|evil|whsec/);

  // A secret that will not do is refused before it is in force, and is not shown.
  scene.configure({ notify: { hook: { url: hook.url, secret: { env: "SLACK" } } } });
  const refused = await (await scene.as("olga", "operator")).send("POST /v1/reload");
  expect(refused).toMatchObject({ status: 409, text: expect.stringMatching(/notify.hook: .* must give whsec_/) });
  expect(refused.text).not.toContain("PRIVATE");
});

test("a notice outlasts a failing receiver and a restart, unless its approval is decided or another's", async () => {
  let isUp = true;
  const hook = await inbox(() => (isUp ? 200 : 500));
  const notify = { hook: { url: hook.url, secret: { env: "SECRET" } } };
  const scene = await served({ withMail: true, env: { SECRET }, config: { notify } });
  const olga = await scene.as("olga", "operator");
  const ask = async () => (await runAs(olga, "Send.")).waiting[0].id;
  const told = await ask();
  await expect.poll(() => scene.logs().some(({ event }) => event === "notify.sent")).toBe(true);
  isUp = false;
  const [pending, decided, damaged] = [await ask(), await ask(), await ask()];
  await expect.poll(() => new Set(failures(scene).map(({ id }) => id)).size).toBe(3);
  await olga.deny(decided);

  await restart(scene, async () => {
    scene.write({ "other.yaml": { version: 1, workflows: { edit: { steps: [EDIT] } } } });
    expect(await scene.start(["--config", "other.yaml", "run", "edit"]).done).toMatchObject({ code: 3 });
    await execute(
      scene.home,
      `UPDATE waits SET seq = 1 WHERE id = '${damaged}'; DELETE FROM notices WHERE id = '${damaged}'`,
    );
    isUp = true;
  });
  // One that cannot be read is put off for longer each time, like any other.
  const attempts = () => failures(scene).map(({ id, attempt }) => id === damaged && attempt);
  await expect.poll(() => attempts().length >= 2 && hook.taken().length >= 2).toBe(true);
  expect(attempts()[1]).toBe(attempts()[0] + 1);
  expect(idsIn(hook.taken())).toEqual([told, pending]);
});
