import { type Locked, writeLock } from "../../runtime/lock.ts";
import { trust, trustOf } from "../../runtime/trust.ts";
import type { Session } from "../session.ts";
import type { Terminal } from "../terminal.ts";
import { lockJson, showCoderChanges, showLockChanges, showSkillChanges, showStarter } from "../views/lock.ts";

export async function lock(session: Session, { json }: { json?: boolean }): Promise<void> {
  const origin = session.fileOrigin();
  const project = await session.requireTrust(origin, await session.projectToMend(origin));
  const { loaded } = project;
  const home = await session.home();
  const wasTrusted = (await trustOf(home, loaded)).state === "trusted";
  const locked = await writeLock(home, project);

  // Trust extends to the lock that was just written, and to nothing else that may have changed meanwhile.
  if (wasTrusted) await trust(home, { ...loaded, files: new Map(loaded.files).set(loaded.lockPath, locked.text) });
  tell(session.terminal, locked);
  if (!json) {
    for (const server of locked.servers) {
      if (server.undeclared.length > 0) session.terminal.print(`\n${showStarter(server)}`);
    }
  }
  (await session.project(await session.load(origin))).checked();
  // After the check, whose failure would be a second JSON value.
  if (json) session.terminal.json({ path: loaded.lockPath, ...lockJson(locked) });
}

function tell(terminal: Terminal, { servers, skills, coders }: Locked): void {
  const changes = [...skills.map(showSkillChanges), ...coders.map(showCoderChanges), ...servers.map(showLockChanges)];
  terminal.note(changes.join("\n") || "There is no MCP server, skill or coder to lock.");
}
