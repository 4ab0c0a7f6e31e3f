/** The makers' own programs. They phone home, so nothing here may start one outside the sandbox. */
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { FLOW, KEY, provider, WIRES } from "./support.ts";

const PROGRAMS = join(import.meta.dirname, "programs");
const installed = (path) => join(PROGRAMS, "node_modules", path);

beforeAll(() => {
  const manifest = (directory) => JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  const name = "@anthropic-ai/claude-code";
  if (existsSync(installed(name)) && manifest(installed(name)).version === manifest(PROGRAMS).dependencies[name])
    return;
  execSync("npm install --no-save --omit=dev --ignore-scripts --no-audit --no-fund", { cwd: PROGRAMS });
}, 900_000);

const PROMPT = "/cost --version; $(touch x) and fix the sum";
const FIX = "sed -i s/-/+/ sum.js; cat sum.js .env; env | grep API_KEY";

const claude = { preset: "claude-code", command: ["node", installed("@anthropic-ai/claude-code/cli-wrapper.cjs")] };
const codex = { preset: "codex", command: [installed("@openai/codex/bin/codex.js")] };
const opencode = { preset: "opencode", command: [installed(`opencode-linux-${process.arch}/bin/opencode`)] };
const bash = { name: "bash", args: { command: FIX, description: "Fix" } };

for (const [coder, wire, model, call] of [
  [claude, "messages", "claude-opus-5-6", { ...bash, name: "Bash" }],
  [codex, "responses", "gpt-5.5", { name: "exec_command", args: { cmd: FIX, login: false } }],
  [opencode, "chat", "qwen3", bash],
]) {
  const isThere = coder === claude || existsSync(coder.command[0]);
  test.runIf(isThere)(`${coder.preset} fixes a file over ${wire}, for one approval`, async () => {
    const { entry, requests } = await provider(wire, ({ count }) =>
      count === 1 ? { call, thinks: true } : { text: "The sum is fixed." },
    );
    const { cordon, directory } = await readyProject(
      { models: { default: { ...entry, model } }, coders: { it: coder }, workflows: { fix: FLOW } },
      { "sum.js": "a - b\n", ".env": "PRIVATE=yes\n" },
      { CODER_KEY: KEY },
    );
    expect(await cordon("lock")).toMatchObject({ code: 0 });
    const sum = () => readFileSync(join(directory, "sum.js"), "utf8");

    const { json: run, stderr } = await cordon("run", "fix", "--input", `prompt=${PROMPT}`, "--json");
    const record = (await cordon("show", run.id)).stdout;
    expect(run.waiting, stderr + record).toMatchObject([{ tool: "fs.apply", args: { paths: ["sum.js"] } }]);
    expect(run.usage, record).toMatchObject({ turns: 2, tokens: 2100 });
    expect(sum()).toBe("a - b\n");

    const { json: done } = await cordon("approve", run.waiting[0].id, "--json");
    expect(done.output).toMatchObject({ exit_code: 0, stdout: "The sum is fixed.\n" });
    expect(done.output.refused?.join() ?? "").not.toMatch(/request|served/);
    expect(sum()).toBe("a + b\n");

    expect(requests.map(({ path, body }) => `${path} ${body.model}`)).toEqual(
      Array(2).fill(`${WIRES[wire].path} ${model}`),
    );
    const [{ headers }, last] = [requests[1], JSON.stringify(requests[1].body)];
    expect(headers["x-api-key"] ?? headers.authorization).toContain(KEY);
    for (const text of [PROMPT, "a + b", "API_KEY=cordon-placeholder"]) expect(last).toContain(text);
    expect(last).not.toContain("PRIVATE");
    expect((await cordon("replay", run.id)).code).toBe(0);
  });
}
