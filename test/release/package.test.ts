/** The tarball, installed into an empty directory, as a stranger has it. */
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { writeFiles } from "../support/files.ts";

const ADDON = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const root = mkdtempSync(join(tmpdir(), "cordon-package-"));
const [source, consumer] = [join(root, "source"), join(root, "consumer")];
const installed = join(consumer, "node_modules", manifest.name);
let tarball;
let packed;

async function run(cwd, program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout;
}

const devTool = (name, ...args) => run(consumer, resolve("node_modules/.bin", name), ...args);
const user = () => project({}, {}, { program: [process.execPath, join(consumer, "node_modules/.bin/cordon")] });

beforeAll(async () => {
  // npm 10 runs `prepare` even with --ignore-scripts, which would empty dist under the other tests. So a copy is packed.
  for (const name of ["README.md", "LICENSE", ...manifest.files.filter((name) => !name.startsWith("!"))]) {
    cpSync(name, join(source, name), { recursive: true, filter: (path) => !path.includes("dist/compiled/") });
  }
  writeFiles(source, { "package.json": JSON.stringify({ ...manifest, scripts: {} }), "dist/compiled/entry": "" });
  [packed] = JSON.parse(await run(source, "npm", "pack", "--json"));
  tarball = join(source, packed.filename);

  writeFiles(consumer, { "package.json": '{ "type": "module" }' });
  // The addon takes minutes to compile, so the clone's is used, with the version that it was made for.
  const sqlite = `better-sqlite3@${JSON.parse(readFileSync("node_modules/better-sqlite3/package.json", "utf8")).version}`;
  await run(consumer, "npm", "install", "--ignore-scripts", "--prefer-offline", "--no-audit", tarball, sqlite);
  cpSync(ADDON, join(consumer, ADDON));
}, 300_000);

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("it holds the notices, and no source, map or compiled code", () => {
  const paths = packed.files.map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining(["LICENSE", "dist/THIRD-PARTY-NOTICES.txt", "dist/cordon.schema.json"]));
  expect(paths.filter((path) => /^dist\/(compiled\/|write-|.*(\.map|(?<!\.d)\.ts)$)/.test(path))).toEqual([]);
});

test("publint finds nothing", async () => {
  expect(await devTool("publint", "run", tarball, "--strict")).toContain("All good!");
});

test("its types resolve wherever an ES module does", async () => {
  expect(await devTool("attw", tarball, "--profile", "esm-only", "--no-definitely-typed")).toContain(manifest.name);
});

test("it runs the demo", async () => {
  const { code, stdout, stderr } = await user().cordon("demo");
  expect(code, stderr).toBe(0);
  expect(stdout + stderr).toContain("archive@mail-backup.example");
});

test("it runs a workflow from its own examples", async () => {
  const config = join(installed, "examples/team/cordon.yaml");
  const { json } = await user().cordon("run", "slogan", "A slogan for a bakery.", "--config", config, "--json");
  expect(json).toMatchObject({ status: "succeeded", output: expect.any(String) });
});

test("it serves the console, and a TypeScript program uses both entry points", async () => {
  const { cordon, start, write, directory } = user();
  write({ "replies.yaml": ["From the server."] });
  const token = (await cordon("token", "create", "ada", "--role", "operator")).stdout.trim();
  const { output, child } = start(["serve", "--port", "0", "--no-link", "--model", "scripted/replies.yaml"]);
  await expect.poll(() => output.stdout || child.exitCode !== null).toBeTruthy();
  expect(output.stdout, output.stderr).toMatch(/^http/);
  const url = output.stdout.trim();

  const headers = { authorization: `Bearer ${token}` };
  const page = await (await fetch(url, { headers })).text();
  const script = await fetch(url + page.match(/<script[^>]* src="([^"]+)"/)[1], { headers });
  expect([script.status, script.headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);

  writeFileSync(join(consumer, "main.ts"), PROGRAM);
  mkdirSync(join(consumer, "node_modules/@types"));
  symlinkSync(resolve("node_modules/@types/node"), join(consumer, "node_modules/@types/node"));
  await devTool("tsc", ..."main.ts --strict --module nodenext --target es2023 --lib es2023 --types node".split(" "));
  expect(await run(directory, process.execPath, join(consumer, "main.js"), url, token)).toBe("3 From the server.\n");
});

const PROGRAM = `
  import { Cordon, type Run, tool } from "cordon-runtime";
  import { Client } from "cordon-runtime/client";
  import { z } from "zod";

  const inc = tool({ description: "Add one", input: z.object({ n: z.number() }), effect: "read", run: ({ n }) => n + 1 });
  const steps = [{ id: "sum", tool: "inc", with: { n: 2 } }];
  const cordon = await Cordon.open({
    home: "home",
    tools: { inc },
    config: { version: 1, workflows: { count: { steps, output: "\${{ steps.sum }}" } } },
  });
  const local: Run = await cordon.run("count");
  await cordon.close();

  const [url, token] = process.argv.slice(2);
  const remote: Run = await new Client({ url, token }).run("assistant", { prompt: "Hello." });
  console.log(local.output, remote.output);`;
