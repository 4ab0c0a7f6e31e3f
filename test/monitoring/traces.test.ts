import { expect, test } from "vitest";
import { runAs } from "../audit/support.ts";
import { ADA, served } from "../server/support.ts";
import { call } from "../support/model-server.ts";
import { inbox, restart } from "./support.ts";

const valuesOf = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

const spansIn = (requests) =>
  requests
    .flatMap(({ text }) => JSON.parse(text).resourceSpans[0].scopeSpans[0].spans)
    .map((span) => ({ ...span, ...valuesOf(span.attributes) }));

/** Each span, by the names from its root down. */
function outline(spans) {
  const pathTo = (span) =>
    span ? [...pathTo(spans.find(({ spanId }) => spanId === span.parentSpanId)), span.name] : [];
  return spans.map((span) => pathTo(span).join(" > "));
}

test("a run is one trace by the GenAI conventions, with content only when that is asked for", async () => {
  const collector = await inbox();
  const config = (traces) => ({
    agents: { lead: { tools: ["helper"], delegate: ["mail.*"] }, helper: { tools: ["mail.*"] } },
    workflows: { flow: { steps: [{ agent: "lead", prompt: "Delegate PRIVATE." }, { fail: "PRIVATE" }] } },
    traces: { url: `${collector.url}/v1/traces`, headers: { "X-Key": { env: "OTLP_KEY" } }, ...traces },
  });
  const scene = await served({
    ...{ withMail: true, env: { OTLP_KEY: "the-otlp-key" }, config: config({ encoding: "json" }) },
    scripts: { Delegate: [call("PRIVATE.tool"), call("helper", { prompt: "Send." }), "I saw the-otlp-key."] },
  });
  const olga = await scene.as("olga", "operator");
  const traceOf = async (name, prompt) => {
    const run = await olga.approve((await runAs(olga, prompt, name)).waiting[0].id);
    const request = () => collector.requests.find(({ text }) => text.includes(run.id));
    await expect.poll(request).toBeTruthy();
    return { run, ...request() };
  };

  const plain = await traceOf("flow");
  const spans = spansIn([plain]);
  const lead = "invoke_workflow flow > invoke_agent lead";
  const helper = `${lead} > execute_tool helper > invoke_agent helper`;
  expect(outline(spans)).toEqual([
    ...["invoke_workflow flow", lead, `${lead} > chat test`, `${lead} > execute_tool (not offered)`],
    ...[`${lead} > chat test`, `${lead} > execute_tool helper`, helper, `${helper} > chat test`],
    ...[`${helper} > execute_tool mail.send`, `${helper} > chat test`, `${lead} > chat test`],
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([expect.stringMatching(/^[\da-f]{32}$/)]));
  const [root, agent, chat, refused] = spans;
  expect(root).toMatchObject({
    ...{ "gen_ai.workflow.name": "flow", "cordon.run": plain.run.id, "user.name": "olga" },
    ...{ "error.type": plain.run.error.code, status: { code: 2 } },
  });
  expect(agent).toMatchObject({ kind: 1, "gen_ai.agent.name": "lead", "gen_ai.provider.name": "openai-compatible" });
  expect(chat).toMatchObject({
    ...{ kind: 3, "gen_ai.operation.name": "chat", "gen_ai.request.model": "test" },
    ...{ "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10 },
  });
  expect(refused).toMatchObject({ "error.type": "refused" });
  expect(spans[8]).toMatchObject({
    ...{ "gen_ai.tool.name": "mail.send", "cordon.effect": "act" },
    events: [{ name: "cordon.wait.opened" }, { name: "cordon.wait.closed" }],
  });
  expect(plain).toMatchObject({ path: "/v1/traces", headers: { "x-key": "the-otlp-key" } });
  expect(plain.text).not.toMatch(/PRIVATE|example|Hello|Sent|otlp-key/);

  const reload = async (traces) => {
    scene.configure(config(traces));
    expect(await olga.send("POST /v1/reload")).toMatchObject({ status: 200 });
  };
  await reload({ encoding: "json", content: true });
  const full = await traceOf("lead", "Delegate PRIVATE.");
  const ofRun = spansIn([full]).filter((span, _, all) => span.traceId === all.at(-1).traceId);
  expect(JSON.parse(ofRun[0]["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "Delegate PRIVATE." }] },
  ]);
  expect(JSON.parse(ofRun[0]["gen_ai.output.messages"])).toEqual([
    { role: "assistant", parts: [{ type: "text", content: "I saw [redacted]." }], finish_reason: "stop" },
  ]);
  const send = ofRun.find(({ name }) => name === "execute_tool mail.send");
  expect(JSON.parse(send["gen_ai.tool.call.arguments"])).toMatchObject({ to: ADA });
  expect(full.text).not.toContain("otlp-key");

  await reload({});
  const binary = await traceOf("helper", "Send.");
  expect(binary.headers["content-type"]).toBe("application/x-protobuf");
  expect(binary.text).toContain("execute_tool mail.send");
});

test("traces wait for a collector that is down, across a restart; one that it cannot take holds up no other", async () => {
  let status = 400;
  const collector = await inbox(() => status);
  const scene = await served({ config: { traces: { url: collector.url, encoding: "json" } } });
  const ada = await scene.as("ada", "user");
  const logged = (name) => expect.poll(() => scene.logs().some(({ event }) => event === name)).toBe(true);
  await runAs(ada, "One.");
  await logged("traces.dropped");
  status = 503;
  const kept = await runAs(ada, "Two.");
  await logged("traces.failed");

  await restart(scene, async () => {
    scene.write({ "other.yaml": { version: 1, workflows: { other: { steps: [{ value: 1 }] } } } });
    expect(await scene.start(["--config", "other.yaml", "run", "other"]).done).toMatchObject({ code: 0 });
    status = 200;
  });
  const later = await runAs(ada, "Three.");
  const runs = () => spansIn(collector.taken()).flatMap((span) => span["cordon.run"] ?? []);
  await expect.poll(runs).toContain(later.id);
  expect(runs()).toEqual([kept.id, later.id]);
});
