/** Cordon as an MCP server, driven by the official client and the conformance suite. */
import { execFile } from "node:child_process";
import { request } from "node:http";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished, test } from "vitest";
import { never, serve } from "../support/http.ts";
import { ADA, served } from "./support.ts";

const ERAS = ["auto", "legacy"];
const WORKFLOWS = {
  add: {
    description: "Adds one.",
    inputs: {
      n: { $defs: { count: { type: "integer" } }, $ref: "#/$defs/count" },
      by: { type: "integer", default: 1, sensitive: true },
    },
    steps: [{ id: "sum", value: "${{ inputs.n + inputs.by }}" }],
    output: { sum: "${{ steps.sum }}" },
  },
  broken: { steps: [{ fail: "It broke." }] },
  confirm: { steps: [{ ask: "Sure?", schema: { type: "boolean" } }] },
};

async function connect({ url }, { headers }, mode = "auto", query = "") {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp${query}`), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  const call = async (name, args = {}, options = {}) => {
    const { structuredContent, content, isError } = await client.callTool({ name, arguments: args }, options);
    return { ...structuredContent, text: content[0].text, isError };
  };
  return Object.assign(client, { call });
}

test("what a caller is granted is its tools, and a peer is trusted in nothing", async () => {
  const policies = [{ tool: "mail.send", action: "allow", pin: { to: "$trusted" } }];
  const scene = await served({ withMail: true, config: { workflows: WORKFLOWS, policies } });
  const root = await scene.as("root", "operator");
  const ada = await scene.as("ada", "user", { run: ["helper", "add"] });

  for (const era of ERAS) {
    const client = await connect(scene, ada, era);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(["helper", "add", "_get_run", "_answer", "_cancel_run"]);
    expect(tools[1]).toMatchObject({ description: "Adds one.", inputSchema: { required: ["n"] } });
    const fits = new Ajv2020().compile(tools[1].inputSchema);
    expect([{ n: 1 }, { n: "1" }, { n: 1, x: 1 }].map((args) => fits(args))).toEqual([true, false, false]);

    expect(await client.call("add", { n: 2 })).toMatchObject({ output: { sum: 3 }, text: '{"sum":3}', isError: false });
    expect(await client.call("add", { n: "x" })).toMatchObject({
      isError: true,
      text: expect.stringContaining('"n" of add is not valid'),
    });
    expect((await client.call("helper", { promt: "Hi." })).text).toContain('Did you mean "prompt"?');
    const many = Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [i, i]));
    expect((await client.call("helper", many)).text).toContain("1000 keys at most");
    for (const name of ["broken", "absent"]) await expect(client.call(name)).rejects.toThrow(`no tool "${name}"`);

    await client.call("helper", { prompt: "First.", conversation: era });
    expect(await client.call("helper", { prompt: "Second.", conversation: era })).toMatchObject({
      status: "succeeded",
    });
    expect(JSON.stringify(scene.model.requests.at(-1).body)).toContain("First.");
  }
  expect(await scene.chain("access.refused")).toContainEqual(expect.objectContaining({ route: "POST /mcp" }));

  const peer = await connect(scene, root);
  expect(await peer.call("broken")).toMatchObject({ status: "failed", isError: true, error: { code: "fail" } });
  const keyed = () => peer.callTool({ name: "add", arguments: { n: 1 }, _meta: { "dev.cordon/idempotency-key": "k" } });
  expect((await keyed()).structuredContent.id).toBe((await keyed()).structuredContent.id);

  // The same words from the same token are trusted over the HTTP API.
  expect(await root.run("helper", { prompt: `Send to ${ADA}` })).toMatchObject({ status: "succeeded" });
  const held = await peer.call("helper", { prompt: `Send to ${ADA}` });
  expect(held).toMatchObject({ status: "waiting", waiting: [{ kind: "approval" }], isError: false });
  expect(held.text).toContain(`call _get_run with the run "${held.id}"`);
  expect(JSON.stringify(held)).not.toContain(ADA);
  for (const question of [undefined, held.waiting[0].id]) {
    expect(await peer.call("_answer", { run: held.id, question, answer: "approve" })).toMatchObject({ isError: true });
  }
  expect(scene.mail.sent()).toEqual([ADA]);
  const result = peer.call("_get_run", { run: held.id });
  await root.approve(held.waiting[0].id);
  expect(await result).toMatchObject({ status: "succeeded", text: "Sent." });

  const asked = await peer.call("confirm");
  expect(asked.text).toMatch(/Sure\?.*_answer/s);
  expect((await peer.call("_answer", { run: asked.id, answer: 7 })).text).toContain("still open");
  expect(await peer.call("_answer", { run: asked.id, answer: true })).toMatchObject({ output: true });
  const closed = (await scene.store.runs.events(asked.id)).find(({ type }) => type === "wait.closed");
  expect(closed.decision).toEqual({ kind: "answered", value: true, untrusted: true });

  // Even to an operator's peer, another's run is as one that does not exist.
  const [hers, absent] = [await ada.run("helper", { prompt: "Ask." }), `run_${"0".repeat(20)}`];
  for (const [tool, more] of [["_get_run"], ["_cancel_run"], ["_answer", { answer: "Eve" }]]) {
    const [real, unreal] = [
      await peer.call(tool, { run: hers.id, ...more }),
      await peer.call(tool, { run: absent, ...more }),
    ];
    expect(real).toEqual({ isError: true, text: unreal.text.replace(absent, hers.id) });
  }
  expect(await ada.get(hers.id)).toEqual(hers);

  const json = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  for (const body of ["{", [{ jsonrpc: "2.0", id: 1, method: "ping" }]]) {
    expect(await ada.send("POST /mcp", body, json)).toMatchObject({ status: 400 });
  }
  expect(scene.logs().filter(({ level }) => level === "error")).toEqual([]);
});

test("a long run reports progress, can be cancelled, and outlives its call and the server", async () => {
  const scene = await served({
    scripts: { Hang: [never] },
    config: { server: { drain: "1ms" }, workflows: { nap: { steps: [{ wait: "1h" }] } } },
  });
  const ada = await scene.as("ada", "user");
  const statusOf = async (id) => (await ada.get(id)).status;
  const begin = (client, name, args, signal) =>
    new Promise((begun) => {
      const onprogress = ({ message }) => begun({ id: message.split(":")[0], result });
      const result = client.call(name, args, { signal, onprogress }).catch((error) => error);
    });

  for (const era of ERAS) {
    // Both clients number their requests alike.
    const [stop, one, other] = [new AbortController(), await connect(scene, ada, era), await connect(scene, ada, era)];
    const kept = await begin(other, "helper", { prompt: "Hang." });
    const { id } = await begin(one, "helper", { prompt: "Hang." }, stop.signal);
    const looking = new AbortController();
    await begin(one, "_get_run", { run: kept.id }, looking.signal);
    looking.abort();
    stop.abort();
    await expect.poll(() => statusOf(id)).toBe("cancelled");
    expect(await statusOf(kept.id)).toBe("running");
    expect(await one.call("_cancel_run", { run: kept.id })).toMatchObject({ status: "cancelled", isError: false });
    expect(await kept.result).toMatchObject({ status: "cancelled", isError: true });
  }

  const hasty = await (await connect(scene, ada, "legacy", "?wait=0")).call("nap");
  expect(hasty).toMatchObject({ isError: false, next: expect.stringContaining("_get_run") });

  const { id, result } = await begin(await connect(scene, ada), "nap");
  await expect.poll(() => statusOf(id)).toBe("waiting");
  scene.server.child.kill("SIGTERM");
  expect(await result).toMatchObject({ id, status: "waiting" });
  await scene.server.done;
  for (const run of [id, hasty.id]) expect(await scene.store.runs.get(run)).toMatchObject({ status: "waiting" });
});

/** Logging, completion, resources, prompts, sampling, elicitation, and results other than text. */
const NOT_OFFERED =
  /^(logging|completion|resources|prompts|elicitation)|(image|audio|resource|content|logging|sampling|elicitation)$/;

test("the conformance suite passes for what is offered", async () => {
  let progressed;
  const twice = new Promise((resolve) => (progressed = resolve));
  const workflows = {
    test_simple_text: { steps: [{ value: "Text." }] },
    test_error_handling: { steps: [{ fail: "It broke." }] },
    test_tool_with_progress: { steps: [{ agent: "helper", prompt: "Slow." }] },
  };
  const scene = await served({ config: { workflows }, scripts: { Slow: [() => twice.then(() => "Done.")] } });
  const { headers } = await scene.as("suite", "agent");
  // The suite cannot send a token. Its Host and Origin are passed on as they are.
  const relay = await serve((from, to) => {
    const options = { method: from.method, headers: { ...from.headers, ...headers } };
    const onward = request(scene.url + from.url, options, (reply) => {
      reply.on("data", (chunk) => String(chunk).includes('"progress":2') && progressed());
      reply.pipe(to.writeHead(reply.statusCode, reply.headers));
    });
    from.pipe(onward.on("error", () => to.destroy()));
  });

  const path = (name) => fileURLToPath(new URL(name, import.meta.url));
  const suite = path("../../node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const args = ["--import", path("../support/with-glob.js"), suite, "server", "--url", `${relay.url}/mcp`];
  const report = await new Promise((done) =>
    execFile(process.execPath, args, { cwd: scene.root }, (_, out, err) => done(out + err)),
  );
  const results = [...report.matchAll(/^([✓✗]) ([\w-]+): (\d+) passed/gm)].filter(
    ([, , name]) => !NOT_OFFERED.test(name),
  );
  expect(
    results.map(([, ...fields]) => fields.join(" ")),
    report,
  ).toEqual([
    "✓ server-initialize 1",
    "✓ ping 1",
    "✓ tools-list 1",
    "✓ tools-call-simple-text 1",
    "✓ tools-call-error 1",
    "✓ tools-call-with-progress 1",
    "✓ server-sse-multiple-streams 2",
    "✓ dns-rebinding-protection 2",
  ]);
});
