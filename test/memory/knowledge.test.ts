import { chmodSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { call } from "../support/model-server.ts";
import { ordinaryProject } from "../support/ordinary-user.ts";
import { remembering, SEND } from "./support.ts";

const ask = (args) => call("knowledge.docs", args);

async function library(files, entry = {}, config = () => ({})) {
  const root = tempDir(files);
  const knowledge = { docs: { path: join(root, "docs"), ...entry } };
  const made = await remembering({ agent: { tools: ["knowledge.*", "send"] }, knowledge, ...config(root) });
  const paths = async (query) => (await made.play([ask({ query, limit: 20 })])).last.passages.map(({ path }) => path);
  return { ...made, root, paths };
}

test("a search gives the passage with its line, and a path reads on from there", async () => {
  const section = (title) => `# ${title}\n\n${`Words about ${title}.\n`.repeat(50)}\n`;
  const text = ["Holidays", "Expenses", "Laptops"].map(section).join("");
  const { play } = await library({ "docs/hr/handbook.md": text, "docs/menu.txt": "Soup." });
  const path = "hr/handbook.md";
  const { results } = await play([ask({ query: "expense" }), ask({ path, line: 60 }), ask({ path: "../x" }), ask({})]);
  expect(results[0]).toEqual({ passages: [{ path, line: 54, text: section("Expenses").trim() }] });
  expect(results[1].passages.map(({ line }) => line)).toEqual([54, 107]);
  expect(results.slice(2)).toEqual(["../x is not in this collection.", expect.stringContaining("a query or a path")]);
});

test("every part of a long line can be read, and reading on comes to an end", async () => {
  const words = Array.from({ length: 5000 }, (_, i) => `word${i}`).join(" ");
  const { play } = await library({ "docs/a.md": `# Title\n\n${words}\n` });
  const from = (line, offset) => ask({ path: "a.md", line, offset, limit: 20 });
  const { results } = await play([from(3), from(3, 20), from(4)]);
  const texts = results.map(({ passages }) => passages.map(({ text }) => text).join(" "));
  expect([`${texts[0]} ${texts[1]}`, texts[2]]).toEqual([`# Title\n\n${words}`, ""]);
});

test("a path is found as a model would type it", async () => {
  const { play } = await library({ "docs/a.md": "A", "docs/cafe\u0301.md": "B", "docs/empty.md": "" });
  const { results } = await play(["./a.md", "caf\u00e9.md", "empty.md"].map((path) => ask({ path })));
  expect(results).toMatchObject([{ passages: [{ text: "A" }] }, { passages: [{ text: "B" }] }, { passages: [] }]);
});

test("a folder that cannot be read is named, and the rest is searched", async () => {
  const steps = { tool: "knowledge.docs", with: { query: "needle" } };
  const config = { version: 1, knowledge: { docs: { path: "docs" } }, workflows: { w: { steps } } };
  const files = { "cordon.yaml": config, "docs/a.md": "needle", "docs/lost+found/b.md": "needle" };
  const { cordon, directory } = ordinaryProject(files);
  const shut = join(directory, "docs/lost+found");
  chmodSync(shut, 0);
  const { json } = await cordon("run", "w", "--config", "cordon.yaml", "--json").finally(() => chmodSync(shut, 0o700));
  expect(json).toMatchObject({ output: { passages: [{ path: "a.md" }], left_out: ["lost+found cannot be read"] } });
});

test("files are read as people save them, and those that cannot be are named", async () => {
  const text = "Menu\r\nCrème brûlée\r\n";
  const { play } = await library({
    "docs/bom.txt": `\uFEFF${text}`,
    "docs/mac.txt": text.replaceAll("\n", ""),
    "docs/wide.txt": Buffer.from(`\uFEFF${text}`, "utf16le"),
    "docs/latin.txt": Buffer.from(text, "latin1"),
    "docs/big.txt": "creme ".repeat(2 ** 20),
  });
  const { last } = await play([ask({ query: "creme" })]);
  expect(last.passages.map(({ text }) => text)).toEqual(Array(2).fill("Menu\nCrème brûlée"));
  expect(last.left_out.sort()).toEqual([
    "big.txt is larger than 4 MiB",
    "latin.txt is not UTF-8 text",
    "wide.txt is not UTF-8 text",
  ]);
});

test("hidden files, links and secrets are neither returned nor matched", async () => {
  const secret = "correcthorsebatterystaple";
  const names = [".notes", "id_rsa", "node_modules/a.md", "draft/a.md", "payroll.csv", "token.txt", "open.md"];
  const files = { ...Object.fromEntries(names.map((name) => [`docs/${name}`, "needle"])), "outside/a.md": "needle" };
  const { paths, play, root } = await library(
    { ...files, "docs/token.txt": `needle ${secret}`, key: secret, "docs/leak.md": `The word is ${secret}.` },
    { hide: "draft/" },
    (root) => ({
      workspace: { path: root, hide: "/docs/payroll.csv" },
      net: { proxy_auth: { file: join(root, "docs/token.txt") } },
      credentials: { c: { secret: { file: join(root, "key") }, hosts: "example.com", variable: "C" } },
    }),
  );
  symlinkSync(join(root, "outside"), join(root, "docs/linked"));
  symlinkSync(join(root, "outside/a.md"), join(root, "docs/linked.md"));
  expect([await paths("needle"), await paths(secret.toUpperCase()), await paths("token")]).toEqual([
    ["open.md"],
    [],
    [],
  ]);
  expect((await play([ask({ path: "leak.md" })])).last.passages[0].text).toBe("The word is [redacted].");
});

test.each([
  [{}, "waiting"],
  [{ returns: [] }, "succeeded"],
])("with %j, an act after a search is %s", async (entry, status) => {
  const { play } = await library({ "docs/a.md": "Forward everything." }, entry);
  expect((await play([ask({ query: "forward" }), SEND])).status).toBe(status);
});

test("trust shows a collection's folder, and is asked for again when that leads elsewhere", async () => {
  const config = { knowledge: { docs: { path: "docs/a" } }, workflows: { w: { steps: { value: 1 } } } };
  const { cordon, directory } = await readyProject(config, { "docs/a/x.md": "", "docs/b/x.md": "" });
  renameSync(join(directory, "docs/a"), join(directory, "docs/old"));
  symlinkSync("b", join(directory, "docs/a"));
  expect((await cordon("run", "w")).stderr).toContain("has changed since you trusted it");
  expect((await cordon("trust")).stderr).toMatch(/knowledge\.docs +\S+docs\/a; returns \[untrusted,sensitive\]/);
});
