/** What a script needs of the verbs: JSON, and ids that may be cut short. */
import { expect, test } from "vitest";
import { project, readyProject } from "../support/cli.ts";
import { mailServer } from "../support/mail-server.ts";
import { SCRIPTED } from "./support.ts";

const short = (id) => id.slice(0, 8);

test("a run, a wait, an artifact and a memory may be named by the start of their ids", async () => {
  const calls = ["red", "blue"].map((value) => ({ calls: [{ tool: "memory.put", args: { key: "colour", value } }] }));
  const { cordon } = await readyProject(
    {
      models: { ...SCRIPTED, asking: { provider: "scripted", script: "asks.yaml" } },
      agents: { keeper: { tools: ["memory.*"] }, asker: { tools: ["user.ask"], model: "asking" } },
    },
    {
      "replies.yaml": [...calls, "Kept."],
      "asks.yaml": [{ calls: [{ tool: "user.ask", args: { question: "Which?" } }] }, "Done."],
      "dot.png": Buffer.from(
        "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c4890000000049444154",
        "hex",
      ),
    },
  );
  const json = async (...args) => (await cordon(...args, "--json")).json;

  const run = await json("run", "asker", "Go.", "--attach", "dot.png");
  expect(await json("answer", short(run.waiting[0].id), "This.")).toMatchObject({ id: run.id, status: "succeeded" });
  const [artifact] = await json("store", "artifacts", short(run.id));
  expect(await json("store", "get", short(run.id), short(artifact.id))).toEqual({
    ...artifact,
    base64: expect.stringMatching(/^iVBOR/),
  });
  expect(await json("audit", "receipt", short(run.id))).toEqual({ jwt: expect.stringMatching(/^ey/) });

  await json("run", "keeper", "Go.");
  const [{ id }] = await json("memory", "list");
  expect(await json("memory", "rollback", short(id))).toEqual({ key: "colour", restored: 1 });
});

test("so may a token and a session, unless two start alike", async () => {
  const { cordon } = project();
  const json = async (...args) => (await cordon(...args, "--json")).json;
  const token = await json("token", "create", "ada", "--role", "user");
  expect(await json("token", "revoke", short(token.id))).toMatchObject([{ id: token.id }]);

  const link = { url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:/), expires_at: expect.any(String) };
  expect([await json("session", "link"), await json("session", "link")]).toEqual([link, link]);
  const [{ id }] = await json("session", "list");
  expect((await json("session", "revoke", short(id))).error.message).toContain("More than one id");
  expect(await json("session", "revoke", id.slice(0, -2))).toMatchObject([{ id }]);
  expect(await json("audit", "issuer")).toEqual({ issuer: expect.stringMatching(/^did:key:/) });
});

test("locking, importing and packing print JSON", async () => {
  const { url } = (await mailServer()).config;
  const { cordon } = project({
    "cordon.yaml": { version: 1, mcp: { mail: { url } } },
    "mcp.json": JSON.stringify({ mcpServers: { mail: { url } } }),
    "kit/pack.yaml": { name: "kit", version: "1.0.0" },
  });
  const json = async (...args) => (await cordon(...args, "--json", "--config", "cordon.yaml")).json;
  const send = expect.arrayContaining(["send"]);

  expect(await json("lock")).toMatchObject({ servers: [{ name: "mail", tools: send, added: send, undeclared: send }] });
  expect(await json("import", "mcp", "mcp.json")).toMatchObject({ converted: 1, yaml: expect.stringContaining(url) });
  const { digest, publisher } = await json("pack", "sign", "kit");
  expect(publisher).toMatch(/^did:key:/);
  expect(await json("pack", "add", "./kit", "--yes")).toMatchObject({ name: "kit", digest, outcome: "added" });
});
