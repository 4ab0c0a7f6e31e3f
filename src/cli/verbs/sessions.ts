import { CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import type { Session } from "../session.ts";
import { table } from "../views/table.ts";

export async function link(session: Session, { port }: { port?: number }): Promise<void> {
  const origin = session.server ?? (await ownOrigin(session, port));
  if (origin.startsWith("unix:")) throw new CordonError("usage", "A browser cannot reach a socket. Set server.url.");
  const { path } = await session.call("POST /v1/sessions/link", {});
  session.terminal.print(visible(new URL(origin).origin + path));
  session.terminal.note("It works once, within five minutes. Whoever opens it is an operator.", "dim");
}

export async function list(session: Session, { json }: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const all = await session.call("GET /v1/sessions", {});
  const titles = ["SESSION", "PRINCIPAL", "KIND", "FROM", "EXPIRES"].map((title) => terminal.paintOut("dim", title));
  const rows = all.map(({ id, principal, kind, via, expires_at }) =>
    [id, principal, kind, via, expires_at].map(visible),
  );
  if (json) terminal.json(all);
  else if (all.length === 0) terminal.note("Nobody is signed in.");
  else terminal.print(table([titles, ...rows]));
}

export async function revoke(session: Session, id: string, { json }: { json?: boolean }): Promise<void> {
  const ended = await session.call("DELETE /v1/sessions/:id", { id });
  if (json) session.terminal.json(ended);
  for (const each of ended) session.terminal.note(visible(`Ended ${each.id}, of ${each.principal}.`));
}

/** A stranger's cordon.yaml must not say where a link leads. */
async function ownOrigin(session: Session, given: number | undefined): Promise<string> {
  const { url, socket, tls, host, port } = (await session.trustedProject(session.origin(), true)).config.server;
  if (url) return url;
  if (socket) return `unix:${socket}`;
  return `${tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${given ?? port}`;
}
