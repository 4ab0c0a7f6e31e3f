/** The verbs that start a run or carry one on. */
import type { Declares } from "../../config/inputs.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { type Decision, hasEnded } from "../../core/run.ts";
import { tidyPaths } from "../../runtime/changes.ts";
import { openWait, decide as recordDecision } from "../../runtime/decisions.ts";
import { frozenOf } from "../../runtime/frozen.ts";
import { programFor } from "../../runtime/program.ts";
import { takesAttachments } from "../../runtime/request.ts";
import { sendSignal } from "../../runtime/signals.ts";
import { readAttachment, readPiped, STANDARD_INPUT } from "../attach.ts";
import { attend, type ReportOptions } from "../attend.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";

interface RunFlags extends ReportOptions {
  input?: string[];
  attach?: string[];
  model?: string;
  untrusted?: string[];
  onAsk?: "wait" | "deny";
  idempotencyKey?: string;
  include?: string[];
  dryRun?: boolean;
}

export async function run(
  session: Session,
  name: string,
  prompt: string | undefined,
  flags: RunFlags,
): Promise<number> {
  const { cordon, project } = await session.cordon(session.origin());
  const { model, untrusted, onAsk, idempotencyKey, include, dryRun } = flags;
  const [entry, { attach = [], input = [] }] = [project.entry(name), flags];
  const inputs = parseInputs(input, entry.inputs);
  const attachments = await Promise.all([...new Set(attach)].map(readAttachment));
  if (takesAttachments(entry) && !attach.includes(STANDARD_INPUT)) {
    attachments.push(...(await readPiped(session.terminal, !prompt && input.length + attach.length === 0)));
  }
  return attend(session, cordon, flags, (signal) =>
    cordon.run(name, { prompt, inputs, attachments, model, untrusted, onAsk, idempotencyKey, include, dryRun, signal }),
  );
}

export async function resume(session: Session, id: string, flags: ReportOptions): Promise<number> {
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
  const home = await session.home();
  const id = await home.store.runs.expand(given);
  return carryOn(session, id, flags, () => sendSignal(home, id, { name, payload }));
}

async function decide(session: Session, given: string, decision: Decision, flags: ReportOptions): Promise<number> {
  const home = await session.home();
  const id = await home.store.runs.expand(given);
  return carryOn(session, (await openWait(home, id)).run.id, flags, () => recordDecision(home, id, decision));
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
    if (!record) throw new CordonError("usage", `${id} belongs to the program that started it, which must resume it.`);
    await record();
    if (flags.json) session.terminal.json(await runs.get(id));
    session.terminal.note(`Recorded. The program that started ${id} will carry it on.`);
    return EXIT.ok;
  }
  const { cordon, project } = await session.cordon(session.options.config ? session.origin() : origin);
  if (!hasEnded((await runs.standing(id)).status)) await programFor(await session.home(), project, started);
  await record?.();
  return attend(session, cordon, { ...flags, id }, () => cordon.resume(id));
}

export function parseInputs(pairs: readonly string[], schemas: Declares["inputs"] = {}): JsonObject {
  const entries = pairs.map((pair): [string, Json] => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw new CordonError("usage", `--input takes KEY=VALUE, not "${pair}".`);
    return [key, schemas[key]?.type === "string" ? value : jsonOrText(value)];
  });
  return Object.fromEntries(entries);
}

function jsonOrText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
