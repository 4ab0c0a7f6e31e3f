/** Signatures, replays, and a kill in the middle of a burst. */
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { readFiles } from "../support/files.ts";
import { ECHO, HOOK, SECRET, signed, triggered } from "./support.ts";

const OTHER_SECRET = `whsec_${Buffer.from("another key, of the same kind").toString("base64")}`;
const inMinutes = (minutes) => new Date(Date.now() + minutes * 60_000);
const hmac = (secret, text) => createHmac("sha256", secret).update(text).digest("hex");

/** The worked examples that GitHub and Slack publish for their signatures. */
const GITHUB = {
  secret: "It's a Secret to Everybody",
  body: "Hello, World!",
  signature: "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
};
const SLACK = {
  secret: "8f742231b10e8888abcd99yyyzzz85a5",
  time: "1531420618",
  body: "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
  signature: "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
};

test("Standard Webhooks: only what is signed and recent is taken, and each id once", async () => {
  const triggers = {
    orders: { ...HOOK, ...ECHO },
    rotating: { ...HOOK, ...ECHO, secret: [{ env: "OTHER" }, HOOK.secret] },
    nightly: { ...ECHO, cron: "0 0 1 1 *" },
  };
  const scene = await triggered({ triggers }, { env: { OTHER: OTHER_SECRET } });
  const body = '{ "n": 1, "note": "Grüße" }';
  const post = (headers, text = body) => scene.send("POST /hooks/orders", text, headers);
  const good = signed(body, { id: "msg_1" });

  const refused = {
    "no signature": post({}),
    "a token in its place": post(scene.olga.headers),
    "another key": post(signed(body, { secret: OTHER_SECRET })),
    "another body": post(good, body.replace("1", "2")),
    "the same JSON in other bytes": post(good, JSON.stringify(JSON.parse(body))),
    "another id": post({ ...good, "webhook-id": "msg_2" }),
    "another time": post({ ...good, "webhook-timestamp": String(good["webhook-timestamp"] - 1) }),
    "an empty signature": post({ ...good, "webhook-signature": "v1," }),
    "half a signature": post({ ...good, "webhook-signature": good["webhook-signature"].slice(0, 20) }),
    "too old": post(signed(body, { time: inMinutes(-6) })),
    "too new": post(signed(body, { time: inMinutes(10) })),
  };
  for (const [why, reply] of Object.entries(refused)) expect((await reply).status, why).toBe(401);
  expect(await scene.chain("access.refused")).toContainEqual(expect.objectContaining({ route: "POST /hooks/:id" }));
  for (const text of ["not JSON", `${"[".repeat(60)}${"]".repeat(60)}`]) {
    expect(await post(signed(text), text)).toMatchObject({ status: 400 });
  }
  for (const name of ["nightly", "unknown", "constructor"]) expect((await scene.hook(name)).status, name).toBe(404);
  expect(await scene.states("orders")).toEqual([]);

  const replies = await Promise.all([post(good), post(good), post(good)]);
  expect(await scene.outputs("orders", 1)).toEqual([{ n: 1, note: "Grüße" }]);
  replies.push(await post(signed(body, { id: "msg_1", time: inMinutes(1) })));
  const [{ id }] = await scene.deliveries("orders");
  for (const reply of replies) expect(reply).toMatchObject({ status: 202, json: { id } });
  const second = signed(body);
  await post({ ...second, "webhook-signature": `v1,AAAA v1a,BBBB ${second["webhook-signature"]}` });
  expect(await scene.outputs("orders", 2)).toHaveLength(2);

  await scene.hook("rotating", "old", { id: "msg_1" });
  await scene.hook("rotating", "new", { secret: OTHER_SECRET });
  expect(await scene.outputs("rotating", 2)).toEqual(["old", "new"]);

  // Anyone could sign with the empty key that this would decode to.
  scene.write({ "weak.txt": "whsec_!!!" });
  const weak = await scene.reload({ triggers: { orders: { ...triggers.orders, secret: { file: "weak.txt" } } } });
  expect(weak.json.detail).toMatch(/served\.yaml:\d+:\d+: trigger "orders" cannot start: its secret must be whsec_/);
  const missing = await scene.reload({ triggers: { orders: { ...triggers.orders, secret: { env: "UNSET" } } } });
  expect(missing.json.detail).toContain("UNSET is not set");
  expect(await scene.hook("orders")).toMatchObject({ status: 202 });
});

test("GitHub and Slack: their published signatures check, and a replay starts nothing", async () => {
  const triggers = {
    github: { webhook: "github", secret: { env: "GITHUB" }, run: "echo", inputs: { it: "${{ [event, payload] }}" } },
    slack: { webhook: "slack", secret: { env: "SLACK" }, ...ECHO },
  };
  const scene = await triggered({ triggers }, { env: { GITHUB: GITHUB.secret, SLACK: SLACK.secret } });

  const github = (body, more) =>
    scene.send("POST /hooks/github", body, {
      "x-hub-signature-256": `sha256=${hmac(GITHUB.secret, body)}`,
      "x-github-event": "issues",
      "x-github-delivery": "first",
      ...more,
    });
  // The example gets past the signature, and no further.
  const example = await github(GITHUB.body, { "x-hub-signature-256": GITHUB.signature });
  expect(example).toMatchObject({ status: 400, json: { detail: "The payload must be JSON, in UTF-8." } });
  expect(await github("{}", { "x-hub-signature-256": GITHUB.signature })).toMatchObject({ status: 401 });
  expect(await github("{}", { "x-hub-signature-256": "" })).toMatchObject({ status: 401 });
  expect(await github('{"zen":"Be calm.","hook_id":1}', { "x-github-event": "ping" })).toMatchObject({ status: 200 });
  const { json } = await github('{"n":1}');
  // Neither header is signed.
  expect((await github('{"n":1}', { "x-github-delivery": "second", "x-github-event": "push" })).json).toEqual(json);
  await github(String(new URLSearchParams({ payload: '{"n":2}' })));
  expect(await scene.outputs("github", 2)).toEqual([
    ["issues", { n: 1 }],
    ["issues", { n: 2 }],
  ]);

  const slack = (body, time = Math.floor(Date.now() / 1000), signature = undefined) =>
    scene.send("POST /hooks/slack", body, {
      "x-slack-request-timestamp": String(time),
      "x-slack-signature": signature ?? `v0=${hmac(SLACK.secret, `v0:${time}:${body}`)}`,
    });
  const stale = { status: 401, json: { detail: expect.stringContaining("five minutes") } };
  const forged = { status: 401, json: { detail: expect.stringContaining("signature") } };
  expect(await slack(SLACK.body, SLACK.time, SLACK.signature)).toMatchObject(stale);
  expect(await slack(SLACK.body, undefined, SLACK.signature)).toMatchObject(forged);
  expect(await slack(SLACK.body, "")).toMatchObject(stale);
  const challenge = '{"type":"url_verification","challenge":"abc"}';
  expect(await slack(challenge, undefined, "v0=")).toMatchObject(forged);
  expect(await slack(challenge)).toMatchObject({ status: 200, json: { challenge: "abc" } });
  for (const body of [SLACK.body, SLACK.body, '{"event_id":"Ev1"}', '{"event_id":"Ev1","again":true}']) {
    expect(await slack(body)).toMatchObject({ status: 200, text: "" });
  }
  expect(await scene.outputs("slack", 2)).toEqual([
    expect.objectContaining({ command: "/webhook-collect", user_name: "roadrunner" }),
    { event_id: "Ev1" },
  ]);
});

test("a payload is not on disk or in the log as it came, and a secret in it reaches neither filter nor model", async () => {
  const triggers = {
    parked: { ...HOOK, ...ECHO, budget: { runs: 0, period: "1d" } },
    told: { ...HOOK, run: "helper", prompt: "${{ payload.text }}", filter: "!payload.text.contains('whsec_')" },
    broken: { ...HOOK, ...ECHO, filter: "int(payload.text) > 0" },
  };
  const scene = await triggered({ triggers });
  for (const name of ["parked", "broken"]) await scene.hook(name, { text: "CANARY" });
  await scene.hook("told", { text: `It is ${SECRET}` });
  expect(await scene.outputs("told", 1)).toEqual([expect.stringMatching(/^Heard: It is/)]);
  expect(JSON.stringify(scene.model.requests)).not.toContain(SECRET);
  await expect.poll(() => scene.states("broken")).toEqual(["failed"]);
  await expect.poll(() => scene.server.output.stderr).toContain("delivery.failed");
  expect(await scene.states("parked")).toEqual(["waiting"]);
  for (const [name, bytes] of Object.entries(readFiles(scene.home))) expect(bytes.includes("CANARY"), name).toBe(false);
  expect(scene.server.output.stderr).not.toContain("CANARY");
});

test("the server is killed three times in a burst, and every acknowledged delivery runs exactly once", async () => {
  const scene = await triggered({ triggers: { burst: { ...HOOK, ...ECHO } } });
  const all = Array.from({ length: 120 }, (_, n) => n);
  const acknowledged = new Set();

  /** Twelve senders at a time. The kill comes with the acknowledgement that makes it `killAt`, while others are in flight. */
  async function burst(numbers, killAt) {
    const send = async () => {
      for (let n = numbers.shift(); n !== undefined; n = numbers.shift()) {
        const reply = await scene.hook("burst", n, { id: `msg_${n}` }).catch(() => undefined);
        if (!reply) return;
        expect(reply.status).toBe(202);
        if (acknowledged.add(n).size === killAt) scene.server.child.kill("SIGKILL");
      }
    };
    await Promise.all(Array.from({ length: 12 }, send));
  }
  /** By the runs themselves, so that one which no delivery knows of would show. */
  async function outputs() {
    await scene.runs("burst", acknowledged.size);
    const runs = await scene.store.runs.list({ limit: 1000 });
    return runs.map(({ output }) => output).sort((a, b) => a - b);
  }

  for (let kills = 0; kills < 3; kills++) {
    await burst(
      all.filter((n) => !acknowledged.has(n)),
      acknowledged.size + 20,
    );
    expect(await scene.server.done).toMatchObject({ signal: "SIGKILL" });
    await scene.boot();
  }
  expect(acknowledged.size).toBeLessThan(all.length);
  const ran = await outputs();
  expect(ran).toEqual(expect.arrayContaining([...acknowledged]));
  expect(ran).toEqual([...new Set(ran)]);

  // A sender may repeat any of them, answered or not.
  await burst([...all]);
  expect(await outputs()).toEqual(all);
});
