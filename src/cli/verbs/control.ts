import { hasEnded } from "../../core/run.ts";
import { report } from "../attend.ts";
import type { Session } from "../session.ts";

export async function cancel(session: Session, id: string, flags: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const before = await session.call("GET /v1/runs/:id", { id });
  const ended = before.status === "cancelled" ? "was cancelled" : before.status;
  if (!hasEnded(before.status)) report(session, await session.call("POST /v1/runs/:id/cancel", { id }), flags);
  else if (flags.json) terminal.json(before);
  else terminal.note(`${before.id} had already ended: it ${ended}.`);
}

export async function stop(session: Session, { release = false }: { release?: boolean }): Promise<void> {
  await session.call("PUT /v1/stop", { stopped: !release });
  session.hint(
    release
      ? "Released. `cordon runs --status waiting` lists the runs that `cordon resume` can carry on."
      : "Stopped. No run in this home starts or goes on until `cordon stop --release`.",
  );
}

export async function reload(session: Session): Promise<void> {
  await session.call("POST /v1/reload", {});
  session.terminal.note("The new configuration is in force.");
}
