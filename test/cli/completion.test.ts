import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { suggestions } from "../../src/cli/completion/suggest.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { CLI, project, readyProject } from "../support/cli.ts";

const suggested = async (line, env = {}) => (await suggestions(buildProgram(), line, env)).map(({ word }) => word);

test.each([
  ["cordon ru", ["run", "runs"]],
  ["cordon -c my.yaml audit ex", ["export"]],
  ["cordon --server http://127.0.0.1:1 store ro", ["rotate-key"]],
  ['cordon run a "Two words" --on-ask ', ["wait", "deny"]],
  ["cordon check --format=s", ["--format=sarif"]],
  ["cordon runs --s", ["--status", "--server"]],
  ["cordon init -t re", ["refunds", "research"]],
  ["cordon run --attach ", []],
  ["cordon run assistant ", []],
])("%j is completed with %j", async (line, words) => {
  expect(await suggested(line)).toEqual(words);
});

test("ids come from the home, and only those that the verb can take", async () => {
  const { cordon, env } = await readyProject({ workflows: { w: { steps: [{ ask: "Which?" }] } } });
  const { id, waiting } = (await cordon("run", "w", "--json")).json;
  expect(await suggested("cordon show ", env)).toEqual([id]);
  expect(await suggested("cordon answer ", env)).toEqual([waiting[0].id]);
  expect(await suggested("cordon approve ", env)).toEqual([]);
  expect(await suggested("cordon -s http://127.0.0.1:1 show ", env)).toEqual([]);
});

test("bash completes a stranger's harmless names, runs nothing of theirs, and makes no home", () => {
  const { directory, env, home } = project({
    "cordon.yaml": {
      version: 1,
      store: { url: { command: ["touch", "ran"] } },
      agents: { helper: {}, "$(touch ran)": {}, "a; touch ran": {} },
      workflows: { digest: "missing.yaml" },
    },
  });
  const script = `
    cordon() { "$NODE" "$CLI" "$@"; }
    eval "$(cordon completion bash)"
    for COMP_LINE in "cordon run " "cordon show " "cordon check --format=m"; do
      COMP_POINT=\${#COMP_LINE}; _cordon; echo "\${COMPREPLY[*]}"
    done`;
  const options = { cwd: directory, env: { ...env, NODE: process.execPath, CLI }, encoding: "utf8" };

  expect(execFileSync("bash", ["--norc", "-c", script], options)).toBe("helper digest\n\nmermaid\n");
  expect([readdirSync(directory), existsSync(home)]).toEqual([["cordon.yaml"], false]);
});
