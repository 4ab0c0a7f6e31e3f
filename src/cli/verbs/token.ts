import type { Role } from "../../core/caller.ts";
import { visible } from "../../core/printable.ts";
import type { Token } from "../../store/tokens.ts";
import type { Session } from "../session.ts";
import { titledTable } from "../views/table.ts";

interface CreateFlags {
  role: Role;
  run?: string[];
  only?: string[];
  expires?: string;
  json?: boolean;
}

export async function create(session: Session, principal: string, { json, ...flags }: CreateFlags): Promise<void> {
  const { terminal } = session;
  const made = await session.call("POST /v1/tokens", { principal, ...flags });
  if (json) return terminal.json(made);
  terminal.print(made.token);
  const [id, , role, starts, , expires] = rowOf(made);
  terminal.note(
    `${id} has the role ${role}, may start ${starts}, and expires on ${expires}. It is not shown again.`,
    "dim",
  );
}

export async function list(session: Session, { json }: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const tokens = await session.call("GET /v1/tokens", {});
  const titles = ["TOKEN", "PRINCIPAL", "ROLE", "MAY START", "ROUTES", "EXPIRES"];
  if (json) terminal.json(tokens);
  else if (tokens.length === 0) terminal.note("There are no tokens.");
  else terminal.print(titledTable(titles, tokens.map(rowOf), terminal.paintOut));
}

export async function revoke(session: Session, id: string, { json }: { json?: boolean }): Promise<void> {
  const revoked = await session.call("DELETE /v1/tokens/:id", { id });
  if (json) session.terminal.json(revoked);
  for (const token of revoked) session.terminal.note(visible(`Revoked ${token.id}, of ${token.principal}.`));
}

function rowOf({ id, principal, role, run, only, expires_at }: Token): string[] {
  const starts = run.includes("*") ? "everything" : run.join(", ") || "nothing";
  const expires = Date.parse(expires_at) > Date.now() ? expires_at.slice(0, 10) : "expired";
  return [id, principal, role, starts, only?.join(", ") ?? "all", expires].map(visible);
}
