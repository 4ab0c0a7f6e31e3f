import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { stringify } from "yaml";
import { displayPath } from "../../config/load.ts";
import { modelFromFlag } from "../../config/models.ts";
import { CordonError, messageOf } from "../../core/errors.ts";
import { trust } from "../../runtime/trust.ts";
import type { Session } from "../session.ts";

const USUAL_MODEL = "anthropic/claude-sonnet-4-5";

export async function init(session: Session, { model: choice = USUAL_MODEL }: { model?: string }): Promise<void> {
  const path = resolve(session.options.config ?? "cordon.yaml");
  const name = displayPath(path, session.cwd);
  const { provider, model, url, region, script, key, aws } = modelFromFlag(choice, session.env, session.cwd);
  const entry = stringify({ provider, model, url, region, script, key, aws }).trimEnd().replace(/^/gm, "    ");
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, template(entry), { flag: "wx" });
  } catch (error) {
    const why = existsSync(path) ? "exists already, and was left as it is." : `cannot be written: ${messageOf(error)}`;
    throw new CordonError("usage", `${name} ${why}`);
  }
  await trust(await session.home(), await session.load({ owner: "cli", config: path }));
  const next = key?.env && !session.env[key.env] ? `Set ${key.env}, then try` : "Try";
  const command = `cordon run assistant "What is in this directory?"${session.options.config ? ` --config ${name}` : ""}`;
  session.terminal.note(`Wrote ${name}, and trusted it. ${next}:\n  ${command}`);
}

function template(model: string): string {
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
