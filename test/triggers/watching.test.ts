/** `files` and `resource`. */
import { randomUUID } from "node:crypto";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { serve } from "../support/http.ts";
import { ECHO, triggered } from "./support.ts";

const URI = "notes://today";

/** A server on the official SDK with one resource and no tools. One from 2025 keeps a session. */
async function resourceServer({ revision = "2026-07-28", subscribe = () => ({}) } = {}) {
  const state = { text: "First.", reads: 0 };
  const create = () => {
    const options = { capabilities: { resources: { subscribe: true } }, supportedProtocolVersions: [revision] };
    const server = new Server({ name: "notes", version: "1.0.0" }, options);
    server.setRequestHandler("resources/subscribe", subscribe);
    server.setRequestHandler("resources/read", ({ params: { uri } }) => {
      state.reads++;
      return { contents: [{ uri, text: state.text }] };
    });
    return server;
  };
  const modern = createMcpHandler(create, { legacy: "reject" });
  const sessions = new Map();
  async function legacy(request, response) {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end("No such session.");
    if (id) return sessions.get(id).transport.handleRequest(request, response);
    const server = create();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, { server, transport }),
    });
    await server.connect(transport);
    return transport.handleRequest(request, response);
  }
  const { url } = await serve(revision.startsWith("2025") ? legacy : toNodeHandler(modern));
  const notify = () => {
    modern.notify.resourceUpdated(URI);
    for (const { server } of sessions.values()) server.sendResourceUpdated({ uri: URI }).catch(() => {});
  };
  return Object.assign(state, { config: { url: `${url}/mcp` }, notify, forgetSessions: () => sessions.clear() });
}

test("each change to a file is one delivery, also when it was made while no server ran", async () => {
  const inbox = { ...ECHO, files: "inbox", poll: "100ms" };
  const triggers = { all: inbox, notes: { ...inbox, match: ["*.md", "!draft.md"] } };
  const files = { "inbox/old.md": "Old.", "outside/a.md": "" };
  const scene = await triggered({ triggers, workspace: { hide: ["private/"] } }, { files });
  const changes = async (name, count) =>
    (await scene.outputs(name, count)).map(({ change, path }) => `${change} ${path}`);

  symlinkSync("../outside", join(scene.directory, "inbox/link"));
  scene.write({ "inbox/.env": "KEY=1", "inbox/private/a.md": "", "outside/b.md": "" });
  scene.write({ "inbox/draft.md": "", "inbox/sub/new.md": "", "inbox/z.txt": "" });
  expect(await changes("all", 3)).toEqual(["created draft.md", "created sub/new.md", "created z.txt"]);
  const [run] = await scene.runs("notes", 1);
  // Whoever can write there chooses the names.
  expect(await scene.store.runs.started(run.id)).toMatchObject({ untrusted: { inputs: ["it"] }, sensitive: ["it"] });

  await scene.kill();
  scene.write({ "inbox/old.md": "Changed." });
  rmSync(join(scene.directory, "inbox/sub"), { recursive: true });
  await scene.boot();
  expect(await changes("notes", 3)).toEqual(["created sub/new.md", "changed old.md", "deleted sub/new.md"]);

  const refused = await scene.reload({ triggers: { all: { ...inbox, files: "nowhere" } } });
  expect(refused.json.detail).toMatch(/trigger "all" cannot start: .*nowhere is not a folder that can be read/);
});

test("a change to an MCP resource is one delivery, whether or not its server tells of it", async () => {
  const servers = {
    modern: await resourceServer(),
    legacy: await resourceServer({ revision: "2025-11-25" }),
    silent: await resourceServer({
      revision: "2025-11-25",
      subscribe: () => Promise.reject(new Error("Not to that.")),
    }),
  };
  const each = (make) => Object.fromEntries(Object.entries(servers).map(([name, it]) => [name, make(it, name)]));
  const config = {
    mcp: each((server) => server.config),
    triggers: each((_, server) => ({ ...ECHO, server, resource: URI, poll: server === "silent" ? "100ms" : "1d" })),
  };
  const scene = await triggered({});
  expect((await scene.reload(config)).json.detail).toMatch(/is not locked\. Run `cordon lock`/);
  const locked = await scene.cordon("lock");
  expect(locked.code, locked.stderr).toBe(0);
  expect(await scene.reload(config)).toMatchObject({ status: 200 });

  /** Looks come one after another, so the first of two has been dealt with. A session may not be listening yet. */
  async function isReadTwice(server) {
    const wanted = server.reads + 2;
    await expect.poll(() => server.notify() ?? server.reads).toBeGreaterThanOrEqual(wanted);
  }
  await Promise.all(
    Object.entries(servers).map(async ([name, server]) => {
      await isReadTwice(server);
      expect(await scene.states(name)).toEqual([]);
      server.text = "Second.";
      await isReadTwice(server);
      const [run, ...more] = await scene.runs(name, 1);
      expect([run.output, ...more]).toEqual([{ uri: URI, text: "Second." }]);
      expect(await scene.store.runs.started(run.id)).toMatchObject({
        untrusted: { inputs: ["it"] },
        sensitive: ["it"],
      });
    }),
  );

  servers.silent.forgetSessions();
  servers.silent.text = "After a restart.";
  expect((await scene.outputs("silent", 2))[1].text).toBe("After a restart.");

  await scene.kill();
  servers.modern.text = "Third.";
  await scene.boot();
  expect(await scene.outputs("modern", 2)).toMatchObject([{ text: "Second." }, { text: "Third." }]);
  await isReadTwice(servers.legacy);
  expect(await scene.states("legacy")).toEqual(["started"]);
});
