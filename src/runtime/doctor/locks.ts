/** Whether what a configuration uses is still what `cordon lock` pinned. */

import { showTarget } from "../../config/mcp.ts";
import { messageOf } from "../../core/errors.ts";
import type { PinnedCoder } from "../../tools/coder/pinned.ts";
import type { McpServer } from "../../tools/mcp/server.ts";
import type { PinnedSkill } from "../../tools/skill/pinned.ts";
import type { Project } from "../project.ts";
import { broken, type Finding, type Outcome, ok, warning } from "./finding.ts";

export function lockFindings({ toolbox, secrets }: Project): Promise<Finding[]> {
  const finding = async (check: string, name: string, trial: Promise<Outcome>): Promise<Finding> => {
    const { status, detail } = await trial.catch((error: unknown) => broken(messageOf(error)));
    return { check, name, status, detail: secrets.redactor.text(detail) };
  };
  return Promise.all([
    ...toolbox.servers.map((server) => finding("mcp", server.name, tryServer(server))),
    ...toolbox.skills.map((skill) => finding("skill", skill.name, trySkill(skill))),
    ...toolbox.coders.map((coder) => finding("coder", coder.name, tryCoder(coder))),
  ]);
}

async function trySkill(skill: PinnedSkill): Promise<Outcome> {
  skill.verified();
  return ok("Its files match the lock.");
}

export async function tryCoder(coder: PinnedCoder): Promise<Outcome> {
  return (await coder.verified()).code.length > 0
    ? ok("Its code matches the lock.")
    : warning("Nothing of it is pinned: it runs only an interpreter, or what is in the workspace or the image.");
}

export async function tryServer(server: McpServer): Promise<Outcome> {
  const { locked, config } = server;
  if (!locked) return broken(`It is not locked as ${showTarget(config)}, so it was not tried. Run \`cordon lock\`.`);
  const changes = (await server.differences()).flatMap(([, change]) => change ?? []);
  if (changes.length > 0) return broken(changes.join("\n"));
  const unlocked = [...(await server.live(Infinity)).keys()].filter((tool) => !Object.hasOwn(locked.tools, tool));
  return unlocked.length > 0
    ? warning(
        `It matches the lock, but has more tools, which are not offered: ${unlocked.join(", ")}. See \`cordon lock\`.`,
      )
    : ok("It answers, and matches the lock.");
}
