import { CordonError } from "../../core/errors.ts";
import { byId } from "../../core/ids.ts";
import { visible } from "../../core/printable.ts";
import type { Session } from "../session.ts";
import { titledTable } from "../views/table.ts";

export async function link(session: Session, { port, json }: { port?: number; json?: boolean }): Promise<void> {
  const origin = session.server ?? (await ownOrigin(session, port));
  if (origin.startsWith("unix:")) throw new CordonError("usage", "A browser cannot reach a socket. Set server.url.");
  const { path, expires_at } = await session.call("POST /v1/sessions/link", {});
  const url = new URL(origin).origin + path;
  if (json) session.terminal.json({ url, expires_at });
  else session.terminal.print(visible(url));
  session.terminal.note("It works once, within five minutes. Whoever opens it is an operator.", "dim");
}

export async function list(session: Session, { json }: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const all = await session.call("GET /v1/sessions", {});
  const titles = ["SESSION", "PRINCIPAL", "KIND", "FROM", "EXPIRES"];
  const rows = all.map(({ id, principal, kind, via, expires_at }) =>
    [id, principal, kind, via, expires_at].map(visible),
  );
  if (json) terminal.json(all);
  else if (all.length === 0) terminal.note("Nobody is signed in.");
  else terminal.print(titledTable(titles, rows, terminal.paintOut));
}

export async function revoke(session: Session, given: string, { json }: { json?: boolean }): Promise<void> {
  const ended = await session.call("DELETE /v1/sessions/:id", { id: await inFull(session, given) });
  if (json) session.terminal.json(ended);
  for (const each of ended) session.terminal.note(visible(`Ended ${each.id}, of ${each.principal}.`));
}

/** The route takes only a whole id, or a principal's name. */
async function inFull(session: Session, given: string): Promise<string> {
  if (!given.startsWith("ses_")) return given;
  return byId(await session.call("GET /v1/sessions", {}), given)?.id ?? given;
}

/** A stranger's cordon.yaml must not say where a link leads. */
async function ownOrigin(session: Session, given: number | undefined): Promise<string> {
  const { url, socket, tls, host, port } = (await session.trustedProject(session.origin(), true)).config.server;
  if (url) return url;
  if (socket) return `unix:${socket}`;
  return `${tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${given ?? port}`;
}
