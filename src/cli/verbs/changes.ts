import type { Session } from "../session.ts";
import { showStaged, showUndone } from "../views/changes.ts";

interface DiffFlags {
  path?: string[];
  include?: string[];
  patch?: boolean;
  json?: boolean;
}

export async function diff(session: Session, id: string, { path, include, ...flags }: DiffFlags): Promise<void> {
  const { terminal } = session;
  const found = await session.call("GET /v1/runs/:id/diff", { id, path, include });
  const { changes, left_out, elsewhere } = found;
  for (const line of left_out.concat(elsewhere ?? [])) terminal.note(line, "dim");
  if (flags.json) terminal.json(changes);
  else if (changes.length === 0) terminal.note("No changes.");
  else if (flags.patch) {
    const patch = await session.call("GET /v1/runs/:id/patch", { id, path, include });
    terminal.bytes(Buffer.from(await patch.arrayBuffer()));
  } else terminal.print(showStaged(found, terminal.paintOut));
}

export async function undo(session: Session, id: string, flags: { path?: string[]; json?: boolean }): Promise<void> {
  const { terminal } = session;
  const undone = await session.call("POST /v1/runs/:id/undo", { id, paths: flags.path });
  if (flags.json) terminal.json(undone);
  else terminal.note(showUndone(undone, terminal.paint));
}
