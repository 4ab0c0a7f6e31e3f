/** Cordon as an A2A agent, driven by the official client. */
import { randomUUID } from "node:crypto";
import { ListTasksRequest, SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { expect, test } from "vitest";
import { never } from "../support/http.ts";
import { openCordon } from "../support/library.ts";
import { ADA, served } from "./support.ts";

const workflows = {
  add: {
    description: "Adds one.",
    inputs: { n: { type: "integer" } },
    steps: [{ id: "sum", value: "${{ inputs.n + 1 }}" }],
    output: { sum: "${{ steps.sum }}" },
  },
  broken: { steps: [{ fail: "It broke." }] },
  confirm: { steps: [{ ask: "Sure?", schema: { type: "boolean" } }] },
};

/** Takes and gives JSON as it is on the wire. */
async function connect({ url }, { headers }, path = "") {
  const fetchImpl = (to, init) => fetch(to, { ...init, headers: { ...init?.headers, ...headers } });
  const [transports, cardResolver] = [
    [new JsonRpcTransportFactory({ fetchImpl })],
    new DefaultAgentCardResolver({ fetchImpl }),
  ];
  const client = await new ClientFactory({ transports, cardResolver }).createFromUrl(url + path);
  const request = (said, { configuration, ...more } = {}) => {
    const parts = typeof said === "string" ? [{ text: said }] : said;
    return SendMessageRequest.fromJSON({
      message: { messageId: randomUUID(), role: "ROLE_USER", parts, ...more },
      configuration,
    });
  };
  return Object.assign(client, {
    send: async (...args) => Task.toJSON(await client.sendMessage(request(...args))),
    stream: (...args) => client.sendMessageStream(request(...args)),
    list: async (filter = {}) => {
      const page = await client.listTasks(ListTasksRequest.fromJSON(filter));
      return { ...page, ids: page.tasks.map(({ id }) => id) };
    },
  });
}

const stateOf = ({ status }) => status.state.replace("TASK_STATE_", "");
const outputOf = ({ artifacts }) => artifacts[0].parts[0];
const failure = (promise) =>
  promise.then(
    () => "nothing",
    ({ envelopeCode, message }) => `${envelopeCode} ${message}`,
  );

/** Each event in a word or two. `onEvent` is awaited with each. */
async function read(stream, onEvent = () => {}) {
  const seen = [];
  for await (const event of stream) {
    const { task, statusUpdate, artifactUpdate } = StreamResponse.toJSON(event);
    const word = artifactUpdate ? artifactUpdate.artifact.parts[0].text : stateOf(task ?? statusUpdate);
    expect(task === undefined).toBe(seen.length > 0);
    seen.push(word);
    await onEvent(word, task?.id ?? statusUpdate?.taskId);
  }
  return seen.filter((word) => word !== "WORKING");
}

test("cards, messages, contexts and lists, each within what the caller is granted", async () => {
  const scene = await served({ config: { workflows } });
  const [ada, root] = [
    await scene.as("ada", "user", { run: ["helper", "add", "confirm"] }),
    await scene.as("root", "operator"),
  ];
  const [all, helper, operator] = [
    await connect(scene, ada),
    await connect(scene, ada, "/a2a/helper/"),
    await connect(scene, root),
  ];
  const card = await all.getAgentCard();
  expect(card.skills.map(({ id }) => id)).toEqual(["helper", "add", "confirm"]);
  expect(card.skills[1].description).toMatch(/^Adds one\..*"integer"/);
  for (const name of ["broken", "absent"]) {
    expect(await ada.send(`GET /a2a/${name}/.well-known/agent-card.json`)).toMatchObject({ status: 403 });
    expect(await failure(all.send("Go.", { metadata: { skill: name } }))).toMatch(/^-32602 You have not been granted/);
  }

  const first = await helper.send("First.", { messageId: "m1" });
  expect([stateOf(first), outputOf(first)]).toEqual(["COMPLETED", { text: "Heard: First." }]);
  expect(await helper.send("First.", { messageId: "m1" })).toEqual(first);
  const file = { raw: btoa("Some notes."), filename: "notes.txt" };
  const second = await all.send([{ text: "Second." }, file], { contextId: first.contextId });
  expect(JSON.stringify(scene.model.requests.at(-1).body)).toMatch(/First\..*Some notes\./);
  expect(await ada.get(second.id)).toMatchObject({ conversation: first.contextId, follows: first.id });
  expect(Task.toJSON(await all.getTask({ id: first.id }))).toEqual(first);

  const sum = await all.send([{ data: { n: 2 } }], { metadata: { skill: "add" } });
  expect(outputOf(sum).data).toEqual({ sum: 3 });
  const broken = await operator.send("Go.", { metadata: { skill: "broken" } });
  expect([stateOf(broken), broken.status.message.parts[0].text]).toEqual([
    "FAILED",
    expect.stringContaining("It broke."),
  ]);

  const asked = await all.send("Go.", { metadata: { skill: "confirm" } });
  expect(stateOf(asked)).toBe("INPUT_REQUIRED");
  expect(asked.status.message).toMatchObject({ parts: [{ text: "Sure?" }], metadata: { schema: { type: "boolean" } } });

  const page = await all.list({ pageSize: 3 });
  expect(page).toMatchObject({ ids: [asked.id, sum.id, second.id], totalSize: 4 });
  expect(await all.list({ pageToken: page.nextPageToken })).toMatchObject({ ids: [first.id], nextPageToken: "" });
  expect((await all.list({ contextId: first.contextId })).ids).toEqual([second.id, first.id]);
  expect((await all.list({ contextId: sum.contextId })).ids).toEqual([sum.id]);
  expect(await all.list({ status: "TASK_STATE_INPUT_REQUIRED" })).toMatchObject({ ids: [asked.id], totalSize: 1 });
  expect(await all.list({ status: "TASK_STATE_COMPLETED", pageSize: 1 })).toMatchObject({
    ids: [sum.id],
    totalSize: 3,
  });

  // Even to an operator's peer, another's task is as one that does not exist, and another's context is a new one.
  const absent = `run_${"0".repeat(20)}`;
  for (const attempt of [
    (id) => operator.getTask({ id }),
    (id) => operator.cancelTask({ id }),
    (id) => operator.send("yes", { taskId: id }),
    (id) => read(operator.resubscribeTask({ id })),
  ]) {
    const unreal = await failure(attempt(absent));
    expect(unreal).toMatch(/^-32001 /);
    expect(await failure(attempt(asked.id))).toBe(unreal.replace(absent, asked.id));
  }
  expect(await operator.list()).toMatchObject({ ids: [broken.id], totalSize: 1 });
  for (const contextId of [first.contextId, sum.contextId])
    expect((await operator.list({ contextId })).ids).toEqual([]);
  await operator.send("Third.", { contextId: first.contextId, metadata: { skill: "helper" } });
  expect(JSON.stringify(scene.model.requests.at(-1).body)).not.toContain("First.");

  const push = { configuration: { taskPushNotificationConfig: { url: scene.url } } };
  for (const [attempt, expected] of [
    [() => all.send("Who?"), /^-32602 Say whom this is for: helper, add, confirm/],
    [() => helper.send([]), /^-32602 .*parts/],
    [() => helper.send([{ url: scene.url }]), /^-32005/],
    [() => helper.send("Hi.", push), /^-32003/],
    [() => helper.send("Other.", { messageId: "m1" }), /^-32004 .*a different request/],
    [() => read(all.stream([{ data: { n: "x" } }], { metadata: { skill: "add" } })), /^-32602 .*not valid/],
    [() => all.send("perhaps", { taskId: asked.id }), /^-32602 .*still open/],
    [() => all.send("yes", { taskId: asked.id, contextId: "other" }), /^-32602/],
    [() => all.send("More.", { taskId: first.id }), /^-32004/],
    [() => all.cancelTask({ id: first.id }), /^-32002/],
    [() => read(all.resubscribeTask({ id: first.id })), /^-32004/],
    [() => all.list({ pageSize: 101 }), /^-32602/],
  ]) {
    expect(await failure(attempt())).toMatch(expected);
  }
  const odd = {
    jsonrpc: "2.0",
    id: 1,
    method: "SendMessage",
    params: { message: { messageId: "m", parts: [{ text: {} }] } },
  };
  expect((await ada.send("POST /a2a/helper", odd)).json.error.code).toBe(-32009);
  expect((await ada.send("POST /a2a/helper", odd, { "a2a-version": "1.0" })).json.error.code).toBe(-32602);

  expect(outputOf(await all.send([{ data: false }], { taskId: asked.id })).data).toBe(false);

  // One Cordon as another's remote agent.
  const token = `${scene.root}/work/token`;
  scene.write({ token: ada.token });
  const remote = { url: `${scene.url}/a2a/confirm`, headers: { authorization: { file: token, prefix: "Bearer " } } };
  const steps = [
    { id: "asked", tool: "a2a.confirm", with: { message: "Go." } },
    { tool: "a2a.confirm", with: { task: "${{ steps.asked.task }}", message: "yes" } },
  ];
  const config = { version: 1, a2a: { confirm: { ...remote, effect: "read" } }, workflows: { flow: { steps } } };
  expect(await (await openCordon({ config })).run("flow")).toMatchObject({
    output: { state: "completed", data: true },
  });
  expect(scene.logs().filter(({ level }) => level === "error")).toEqual([]);
});

test("streams, questions, approvals and cancelling, by a peer that is trusted in nothing", async () => {
  const policies = [{ tool: "mail.send", action: "allow", pin: { to: "$trusted" } }];
  const scene = await served({ withMail: true, scripts: { Hang: [never] }, config: { policies } });
  const root = await scene.as("root", "operator");
  const peer = await connect(scene, root);

  let id;
  expect(await read(peer.stream("Ask."), (_word, task) => (id = task))).toEqual(["INPUT_REQUIRED"]);
  const held = await peer.send(ADA, { taskId: id });
  expect(stateOf(held)).toBe("AUTH_REQUIRED");
  expect(JSON.stringify(held)).not.toContain(ADA);
  const [approval] = (await root.get(id)).waiting;
  for (const metadata of [undefined, { question: approval.id }]) {
    expect(await failure(peer.send("approve", { taskId: id, metadata }))).toMatch(/^-32004/);
  }
  expect(stateOf(await peer.send(`Send to ${ADA}`))).toBe("AUTH_REQUIRED");
  expect(scene.mail.sent()).toEqual([]);
  const approve = (word) => word === "AUTH_REQUIRED" && root.approve(approval.id);
  expect(await read(peer.resubscribeTask({ id }), approve)).toEqual(["AUTH_REQUIRED", "Asked.", "COMPLETED"]);

  const long = await peer.send("Hang.", { configuration: { returnImmediately: true } });
  expect(stateOf(long)).toBe("WORKING");
  expect(await read(peer.resubscribeTask({ id: long.id }), () => peer.cancelTask({ id: long.id }))).toEqual([
    "CANCELED",
  ]);

  await root.send("PUT /v1/stop", { stopped: true });
  await expect(peer.send("Hi.")).rejects.toThrow("Status: 503");
});
