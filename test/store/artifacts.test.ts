import { hash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { breakInserts, column, execute, foundIn } from "../support/database.ts";
import { referenceTo } from "../support/files.ts";
import { agentWith, eventsOf } from "../support/library.ts";
import { call } from "../support/model-server.ts";
import { spy } from "../support/tools.ts";
import { mcpAgent } from "../tools/support/mcp-agent.ts";
import { mcpServer } from "../tools/support/mcp-server.ts";
import { cliOn, fetchThenSend } from "./support.ts";

const ROWS = Array.from({ length: 10_000 }, (_, n) => ({ n, name: `Customer ${n}` }));
const TEXT = "\ufeffwörd ".repeat(50_000);
const PNG = Buffer.concat([Buffer.from("89504e47", "hex"), Buffer.alloc(2000, 0xfe)]);

const resultsOf = async (cordon, id) => (await eventsOf(cordon, id)).filter(({ type }) => type === "tool.result");

test.each([
  ["structured data", ROWS, "application/json"],
  ["text", TEXT, "text/plain"],
  ["text with half a surrogate pair", `${TEXT}\ud800`, "application/json"],
])("large %s is kept whole, and a resumed run gets it back", async (_, value, type) => {
  const { run, reopen, get, model } = await fetchThenSend(value);
  const { id, waiting } = await run();
  const [told] = model.toolResults();

  const cordon = await reopen();
  expect(await cordon.approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
  expect(get.calls).toHaveLength(1);
  expect(model.toolResults()[0]).toBe(told);
  expect(told).toContain("are left out");
  expect((await resultsOf(cordon, id))[0].outcome).toEqual({ status: "ok", value });
  const content = type === "text/plain" ? value : JSON.stringify(value);
  expect(await cordon.artifacts(id)).toEqual([{ ...referenceTo(content, type), kind: "result", at: "turn 1/call 1" }]);
});

test("content is stored once in a run, under an address that confirms no guess", async () => {
  const tools = { get: spy({ effect: "read" }, () => TEXT) };
  const { run, home, cordon } = await agentWith({ replies: [[call("get"), call("get", { n: 2 })], "Done."], tools });
  const [first] = [await run(), await run()];
  expect(await resultsOf(cordon, first.id)).toMatchObject([{ outcome: { value: TEXT } }, { outcome: { value: TEXT } }]);
  await cordon.close();

  const addresses = column(home, "SELECT address FROM artifacts");
  expect([addresses.length, new Set(addresses).size]).toEqual([2, 2]);
  expect(column(home, "SELECT max(length(payload)) FROM events")[0]).toBeLessThan(10_000);
  const digests = ["hex", "base64url", "buffer"].map((form) => hash("sha256", TEXT, form));
  expect(foundIn(home, ["wörd", ...digests])).toEqual([]);
});

test.each([
  ["read", { status: "failed", message: "The result is larger than 16 MiB, and was not kept. Ask for less." }],
  ["act", { status: "ok", value: "The call succeeded, but its result is larger than 16 MiB, and was not kept." }],
])("no part of a result past the limit passes for the whole, from a %s", async (effect, outcome) => {
  const policies = [{ tool: "get", action: "allow" }];
  const { run, cordon } = await fetchThenSend("é".repeat(2 ** 23 + 1), { get: { effect }, policies });
  expect(await resultsOf(cordon, (await run()).id)).toMatchObject([{ outcome }]);
});

test.each([
  ["DELETE FROM artifacts", "is missing"],
  ["UPDATE artifacts SET payload = substr(payload, 2)", "has been changed"],
])("after %s, the audit fails and the run is not resumed", async (sql, fault) => {
  const { run, cordon, home, send } = await fetchThenSend(ROWS);
  const { id, waiting } = await run();
  await execute(home, sql);
  const expected = `${referenceTo(JSON.stringify(ROWS)).id} ${fault}`;
  expect(await cliOn(home).cordon("audit", "verify")).toMatchObject({ code: 1, stdout: `${id}: ${expected}.\n` });
  await expect(cordon.approve(waiting[0].id)).rejects.toThrow(expected);
  expect(send.calls).toEqual([]);
});

test("if an artifact cannot be written, neither is its event", async () => {
  const { run, cordon, home } = await fetchThenSend(PNG);
  await breakInserts(home, "artifacts");
  await expect(run()).rejects.toMatchObject({ code: "store" });
  expect(await resultsOf(cordon, (await cordon.list())[0].id)).toEqual([]);
});

test("a file is listed, printed and written by the CLI, which overwrites nothing", async () => {
  const { run, home, model } = await fetchThenSend(new Blob([PNG], { type: "image/png" }));
  const { id } = await run();
  const reference = referenceTo(PNG, "image/png");
  expect(model.toolResults()).toEqual([JSON.stringify(reference)]);

  const { cordon, directory, write } = cliOn(home);
  const short = reference.id.slice(0, 10);
  write({ "mine.png": "mine" });
  const [listed, printed, written, refused, unknown] = await Promise.all([
    cordon("store", "artifacts", id),
    cordon("store", "get", id, short),
    cordon("store", "get", id, short, "--output", "new.png"),
    cordon("store", "get", id, short, "--output", "mine.png"),
    cordon("store", "get", id, ""),
  ]);
  expect(listed.stdout).toMatch(new RegExp(`${short}\\w+ +file +image/png +2 KiB +turn 1/call 1`));
  expect([printed.bytes, readFileSync(join(directory, "new.png"))]).toEqual([PNG, PNG]);
  expect([written.code, refused.code, unknown.code]).toEqual([0, 2, 2]);
  expect(readFileSync(join(directory, "mine.png"), "utf8")).toBe("mine");
});

test("secrets are overwritten in a file before it is stored, and nothing moves", async () => {
  const [known, shaped] = [randomBytes(32).toString("hex"), `AKIA${"Q".repeat(16)}`];
  vi.stubEnv("CORDON_MASTER_KEY", known);
  const stored = async (...parts) => {
    const { run, cordon } = await fetchThenSend(Buffer.concat(parts.map((part) => Buffer.from(part))));
    const { id } = await run();
    return cordon.artifact(id, (await cordon.artifacts(id))[0].id);
  };
  expect(await stored(PNG, known, PNG)).toEqual(Buffer.concat([PNG, Buffer.alloc(64, "*"), PNG]));
  expect(String(await stored("clé: ", shaped, "\n"))).toBe(`clé: ${"*".repeat(20)}\n`);
});

test("an MCP server's files are kept beside structured content, up to 100, with only a well-formed type", async () => {
  const sound = (n) => ({ type: "audio", data: btoa(`sound ${n}`), mimeType: n ? "audio/wav" : "\x1b[2J" });
  const content = Array.from({ length: 101 }, (_, n) => sound(n));
  const server = await mcpServer({ get: { run: () => ({ content, structuredContent: { n: 1 } }) } });
  const { run, cordon, model } = await mcpAgent({ url: server.url }, [call("srv.get")]);
  const { id } = await run();

  const artifacts = await cordon.artifacts(id);
  expect(model.toolResults()).toEqual(['{"n":1}']);
  expect(artifacts).toHaveLength(100);
  expect(artifacts.slice(0, 2)).toMatchObject([referenceTo("sound 0"), referenceTo("sound 1", "audio/wav")]);
  expect(String(await cordon.artifact(id, artifacts[99].id))).toBe("sound 99");
});
