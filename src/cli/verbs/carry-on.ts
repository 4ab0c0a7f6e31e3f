/** The verbs that decide what a run waits for, and carry it on. */
import type { Client } from "../../client/client.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import type { Json } from "../../core/json.ts";
import { type Decision, hasEnded, type Run } from "../../core/run.ts";
import { tidyPaths } from "../../runtime/changes.ts";
import { openWait, decide as recordDecision } from "../../runtime/decisions.ts";
import { frozenOf } from "../../runtime/frozen.ts";
import { programFor } from "../../runtime/program.ts";
import { sendSignal } from "../../runtime/signals.ts";
import { attend, type ReportOptions } from "../attend.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { jsonOrText } from "./run.ts";

export async function resume(session: Session, id: string, flags: ReportOptions): Promise<number> {
  if (session.server) return onServer(session, id, flags, (client) => client.resume(id));
  const { store } = await session.home();
  return carryOn(session, await store.runs.expand(id), flags);
}

export function approve(
  session: Session,
  id: string,
  flags: ReportOptions & { remember?: boolean; path?: string[] },
): Promise<number> {
  return decide(
    session,
    id,
    { kind: "approved", remember: flags.remember ?? false, paths: tidyPaths(flags.path) },
    flags,
  );
}

export function deny(session: Session, id: string, flags: ReportOptions & { note?: string }): Promise<number> {
  return decide(session, id, { kind: "denied", note: flags.note }, flags);
}

export function answer(session: Session, id: string, text: string, flags: ReportOptions): Promise<number> {
  return decide(session, id, { kind: "answered", value: text }, flags);
}

export async function resolve(
  session: Session,
  id: string,
  flags: ReportOptions & { applied?: boolean; notApplied?: boolean; result?: string },
): Promise<number> {
  if (flags.applied === flags.notApplied) throw new CordonError("usage", "Give one of --applied and --not-applied.");
  if (flags.notApplied && flags.result) throw new CordonError("usage", "--result goes with --applied.");
  const result = flags.result === undefined ? undefined : jsonOrText(flags.result);
  return decide(session, id, flags.applied ? { kind: "applied", result } : { kind: "not-applied" }, flags);
}

export async function signal(
  session: Session,
  given: string,
  name: string,
  text: string | undefined,
  flags: ReportOptions,
): Promise<number> {
  const payload = attempt((): Json => JSON.parse(text ?? "null"));
  if (payload === undefined) {
    throw new CordonError("usage", `The payload must be JSON, such as '{"paid": true}'. Text needs quotes: '"paid"'.`);
  }
  if (session.server) return onServer(session, given, flags, (client) => client.signal(given, name, payload));
  const home = await session.home();
  const id = await home.store.runs.expand(given);
  return carryOn(session, id, flags, () => sendSignal(home, id, { name, payload }));
}

async function decide(session: Session, given: string, decision: Decision, flags: ReportOptions): Promise<number> {
  if (session.server) return onServer(session, given, flags, (client) => sent(client, given, decision));
  const home = await session.home();
  const id = await home.store.runs.expand(given);
  return carryOn(session, (await openWait(home, id)).run.id, flags, () => recordDecision(home, id, decision));
}

function sent(client: Client, id: string, decision: Decision): Promise<Run> {
  if (decision.kind === "approved") return client.approve(id, decision);
  if (decision.kind === "denied") return client.deny(id, decision);
  if (decision.kind === "answered") return client.answer(id, decision.value);
  return client.resolve(id, { ...decision, applied: decision.kind === "applied" });
}

/** The configuration and its keys are tried before `record`, so that a fault leaves the decision still to be made. */
async function carryOn(
  session: Session,
  id: string,
  flags: ReportOptions,
  record?: () => Promise<unknown>,
): Promise<number> {
  const { runs } = (await session.home()).store;
  const started = await runs.started(id);
  const { origin } = frozenOf(started);
  if (origin.owner !== "cli") {
    const owner = origin.owner === "server" ? "server" : "program";
    if (!record) throw new CordonError("usage", `${id} belongs to the ${owner} that started it, which must resume it.`);
    await record();
    const run = await runs.get(id);
    if (flags.json) session.terminal.json(run);
    session.terminal.note(`Recorded. The ${owner} that started ${id} will carry it on.`);
    if (run.stalled) session.hint(run.stalled, "yellow");
    return EXIT.ok;
  }
  const { cordon, project } = await session.cordon(session.options.config ? session.origin() : origin);
  if (!hasEnded((await runs.standing(id)).status)) await programFor(await session.home(), project, started);
  // In a cluster a worker may go on as soon as it is recorded, so the listening begins first.
  return attend(session, cordon, { ...flags, id }, async () => {
    await record?.();
    return cordon.resume(id);
  });
}

/** The server carries the run on. */
async function onServer(
  session: Session,
  id: string,
  flags: ReportOptions,
  act: (client: Client) => Promise<Run>,
): Promise<number> {
  const client = await session.client();
  const isWait = !id.startsWith("run_");
  const run = isWait ? (await session.call("GET /v1/waits/:id", { id })).run : await client.get(id);
  return attend(session, client, { ...flags, id: run.id }, () => act(client));
}
