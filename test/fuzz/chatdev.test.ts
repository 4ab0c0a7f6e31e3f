/** What the importer accepts must load, with no error in its workflows. The rest is refused with a position. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importChatDev } from "../../src/chatdev/import.ts";
import { report } from "../config/support.ts";
import { tempDir, writeFiles } from "../support/files.ts";
import { expectRefusal, mutantsOf, search } from "./mutations.ts";

const AGENTS = `vars: { MODEL: gpt-4o, URL: "http://127.0.0.1:1/v1" }
graph:
  start: [Writer]
  memory:
    - { name: log, type: blackboard, config: { memory_path: auto } }
    - { name: docs, type: file, config: { file_sources: [{ path: docs, file_types: [.md] }] } }
  nodes:
    - id: Writer
      type: agent
      context_window: 3
      config:
        name: \${MODEL}
        base_url: \${URL}
        api_key: \${API_KEY}
        role: Write.
        params: { temperature: 0.5, max_tokens: 100 }
        retry: { max_attempts: 2 }
        thinking: { type: reflection, config: { reflection_prompt: Again. } }
        memories: [{ name: log, top_k: 2 }, { name: docs }]
        tooling:
          - { type: function, config: { tools: [{ name: save_file }] } }
          - { type: mcp_remote, prefix: far, config: { server: "http://127.0.0.1:1/mcp", headers: { A: b }, timeout: 5 } }
          - { type: mcp_local, config: { command: node, args: [server.js], env: { MODE: x } } }
`;

const ROUTING = String.raw`graph:
  start: A
  end: [E]
  nodes:
    - { id: A, type: literal, description: First., config: { content: Hi., role: user } }
    - { id: B, type: human, config: { description: Well? } }
    - { id: C, type: loop_counter, config: { max_iterations: 2, message: Enough. } }
    - { id: D, type: loop_timer, config: { max_duration: 1.5, duration_unit: minutes } }
    - { id: E, type: subgraph, config: { type: config, config: { start: P, nodes: [{ id: P, type: passthrough }] } } }
  edges:
    - { from: A, to: B, condition: { type: keyword, config: { any: [go], none: [stop], regex: ['^\w+$'] } } }
    - { from: B, to: C, process: { type: regex_extract, config: { pattern: '(\d+)', group: 1, template: "<{match}>" } } }
    - { from: C, to: D, condition: code_pass, dynamic: { type: tree, split: { type: json_path, config: { json_path: a.0 } } } }
    - { from: D, to: E, keep_message: true, dynamic: { type: map, split: { type: regex, config: { pattern: "a|b" } } } }
    - { from: C, to: B, trigger: false, carry_data: false, clear_context: true }
`;

test.each([
  ["agents", AGENTS],
  ["nodes and edges", ROUTING],
])("a ChatDev file of %s", async (_, valid) => {
  const cwd = tempDir();
  const convert = (text) => {
    rmSync(join(cwd, "out"), { recursive: true, force: true });
    writeFiles(cwd, { "team.yaml": text });
    return importChatDev("team.yaml", "out", { cwd, env: {}, overrides: {} });
  };
  const expectSound = async () => {
    const { problems } = await report(join(cwd, "out"));
    expect(problems.filter(({ severity }) => severity === "error").map(({ message }) => message)).toEqual([]);
  };
  const expectNothingWritten = (error) => {
    expectRefusal(error);
    expect(existsSync(join(cwd, "out"))).toBe(false);
  };
  await convert(valid).then(expectSound);
  await search(mutantsOf(valid), 15, (text) => convert(text).then(expectSound, expectNothingWritten));
});
