import { basename } from "node:path";
import { stringify } from "yaml";
import { displayPath } from "../../config/load.ts";
import { modelFromFlag } from "../../config/models.ts";
import { forShell } from "../hints.ts";
import type { Session } from "../session.ts";
import type { Scaffold } from "./templates.ts";

const USUAL_MODEL = "anthropic/claude-sonnet-4-5";

export function starter({ env, cwd, options }: Session, path: string, choice: string = USUAL_MODEL): Scaffold {
  const { provider, model, url, region, script, key, aws } = modelFromFlag(choice, env, cwd);
  const entry = stringify({ provider, model, url, region, script, key, aws }).trimEnd().replace(/^/gm, "    ");
  const config = options.config ? ` --config ${forShell(displayPath(path, cwd))}` : "";
  const advice = key?.env && !env[key.env] ? `Set ${key.env}, then try` : "Try";
  return {
    files: new Map([[basename(path), configWith(entry)]]),
    next: [{ advice, commands: [`cordon run assistant "What is in this directory?"${config}`] }],
  };
}

function configWith(model: string): string {
  return `# yaml-language-server: $schema=${new URL("./cordon.schema.json", import.meta.url)}
version: 1

models:
  default:
${model}

agents:
  assistant:
    instructions: You answer questions about the files in this directory.
    tools: [fs.read, fs.list, fs.search, skill.*]
  # Works in a sandboxed private copy. You approve its changes as one diff.
  coder:
    instructions: You change this project as asked, and run its tests. Do not commit.
    tools: [fs.*, shell.run, todo.write, skill.*]

# skill.* is the workspace's AGENTS.md and skills, and any that are listed under \`skills\` and locked.

# What web.fetch may reach.
# web:
#   hosts: ["*.wikipedia.org"]

# After adding a server, run \`cordon lock\`, and list its tools for an agent: mail.*
# mcp:
#   mail:
#     url: https://mail.example.com/mcp
#     headers:
#       Authorization: { env: MAIL_TOKEN, prefix: "Bearer " }

# A tool that changes or sends something asks first, unless a policy allows it.
# Once the agent has read untrusted text, it must also stay within the pin.
# policies:
#   - tool: mail.send
#     action: allow
#     pin: { to: ["*@example.com", $trusted] }
`;
}
