import { importServers } from "../../tools/mcp/import/import.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { counted } from "../views/usage.ts";

export async function importMcp(
  { terminal, cwd }: Session,
  file: string,
  { json }: { json?: boolean },
): Promise<number> {
  const { yaml, notes, found, converted } = importServers(file, cwd);
  if (json) terminal.json({ yaml, notes, found, converted });
  else {
    if (converted > 0) terminal.result(yaml);
    for (const note of notes) terminal.note(note);
  }
  const next = converted > 0 ? " Read the result, put it in cordon.yaml, and run `cordon lock`." : "";
  terminal.note(`Converted ${converted} of ${counted(found, "server")}.${next}`);
  return converted > 0 ? EXIT.ok : EXIT.failed;
}
