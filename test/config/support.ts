import { loadConfig } from "../../src/config/load.ts";
import { checkProject } from "../../src/runtime/check.ts";
import { Project } from "../../src/runtime/project.ts";
import { Redactor } from "../../src/secrets/redactor.ts";
import { tempDir } from "../support/files.ts";

/** A file with a value of every kind. */
export const EXAMPLE = `version: 1
models:
  default:
    provider: openai-compatible
    model: qwen3
    url: http://127.0.0.1:11434/v1
    key: { env: LOCAL_KEY }
workspace: { path: . }
web: { hosts: ["*.wikipedia.org"] }
net: { proxy: http://proxy.example.com:3128, ca: ./corp.pem }
mcp:
  mail:
    url: http://127.0.0.1:9000/mcp
    tools:
      search:   { effect: read, returns: [untrusted, sensitive] }
      contacts: { effect: read, returns: [sensitive], trusted: ["**"] }
      send:     { effect: act, returns: [], content: [subject, body] }
agents:
  assistant:
    instructions: |
      You answer questions about my mail.
      Say “I don't know” when you don't.
    tools: [mail.*, fs.read]
  summariser: { instructions: Be brief. }
policies:
  - name: team-mail
    tool: mail.send
    when: size(args.body) < 5000
    action: allow
    pin: { to: ["*@example.com", $trusted] }
limits: { turns: 50, tool_calls: 200, tokens: 2000000, cost_usd: 5, duration: 30m,
          acts: 50, approvals: 20, depth: 3, concurrency: 8 }
`;

/** Loads and checks a cordon.yaml as `cordon check` does, and gives its configuration. */
export async function load(content, files = {}) {
  const cwd = tempDir({ "cordon.yaml": content, ...files });
  const loaded = await loadConfig("cordon.yaml", { cwd, env: {} });
  const project = await Project.open(loaded, { cwd, env: {}, redactor: new Redactor(), hidden: [] });
  await project.close();
  return project.checked().config;
}

/** The report of `cordon check`. `overlay` has text to take in place of files, by absolute path. */
export async function report(cwd, overlay) {
  const loaded = await loadConfig("cordon.yaml", { cwd, env: {}, overlay });
  const project = await Project.open(loaded, { cwd, env: {}, redactor: new Redactor(), hidden: [], views: cwd });
  try {
    return await checkProject(project.checked());
  } finally {
    await project.close();
  }
}

/** The message with which a file is refused. */
export async function refusal(content, files = {}) {
  try {
    await load(content, files);
  } catch (error) {
    if (error.code === "config") return error.message;
    throw error;
  }
  throw new Error("The file was accepted.");
}
