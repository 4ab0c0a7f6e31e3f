import { CordonError } from "../../core/errors.ts";
import type { Run, RunStatus } from "../../core/run.ts";
import type { Page } from "../../server/shapes.ts";
import type { Session } from "../session.ts";
import type { Style } from "../terminal.ts";
import { showArtifacts } from "../views/artifacts.ts";
import { titledTable } from "../views/table.ts";
import { isPlan, Timeline } from "../views/timeline.ts";
import { showCost, showUsage } from "../views/usage.ts";
import { showNextSteps, showWaiting } from "../views/waiting.ts";

const RUNS_A_PAGE = 1000;

const COLOURS: Record<RunStatus, Style> = {
  running: "cyan",
  waiting: "yellow",
  succeeded: "green",
  failed: "red",
  cancelled: "dim",
};

export async function runs(
  session: Session,
  flags: { json?: boolean; limit?: number; status?: RunStatus },
): Promise<void> {
  const { terminal } = session;
  const { status, limit: most = flags.json ? Infinity : 20 } = flags;
  const list = await latestRuns(session, status, most);
  const { stopped } = await session.call("GET /v1/stop", {});
  if (stopped) session.hint("This home is stopped until `cordon stop --release`.", "yellow");
  if (flags.json) return terminal.json(list);
  if (list.length === 0) return terminal.note("No runs.");

  const store = session.server ? undefined : (await session.home()).store;
  const rows: string[][] = [];
  for (const { id, name, status, started_at, erased_at, usage, waiting, stalled } of list) {
    // A server carries its runs on by itself, and so do a cluster's workers.
    const needs = store && !store.isCluster && (await store.runs.standing(id)).due ? ["resume"] : [];
    const started = new Date(started_at).toLocaleString("sv-SE");
    const needed = [...waiting.map((wait) => wait.id), ...needs].join(" ");
    const state = terminal.paintOut(COLOURS[status], status) + (erased_at ? ", erased" : stalled ? ", stalled" : "");
    rows.push([id, name, state, started, showCost(usage.cost_usd), needed]);
  }
  terminal.print(titledTable(["RUN", "NAME", "STATUS", "STARTED", "COST", "NEEDS"], rows, terminal.paintOut));
  for (const why of new Set(list.map(({ stalled }) => stalled))) if (why) session.hint(`Stalled: ${why}`, "yellow");
}

async function latestRuns(session: Session, status: RunStatus | undefined, most: number): Promise<Run[]> {
  const list: Run[] = [];
  for (let cursor: string | null | undefined; cursor !== null && list.length < most; ) {
    const limit = Math.min(RUNS_A_PAGE, most - list.length);
    const page: Page<Run> = await session.call("GET /v1/runs", { status, cursor, limit });
    list.push(...page.items);
    cursor = page.next;
  }
  return list;
}

export async function show(
  session: Session,
  given: string,
  flags: { json?: boolean; full?: boolean; plan?: boolean },
): Promise<void> {
  const { terminal } = session;
  const { run, events, artifacts } = await session.call("GET /v1/runs/:id/journal", { id: given });
  if (flags.plan) {
    const plans = events.filter(isPlan).map(({ value }) => value);
    if (plans.length === 0)
      throw new CordonError("not_found", `${run.id} has no plan. An agent with \`mode: plan\` writes one.`);
    return flags.json ? terminal.json(plans) : terminal.result(plans.join("---\n"));
  }
  if (flags.json) return terminal.json({ ...run, events, artifacts });

  const paint = terminal.paintOut;
  const timeline = new Timeline(paint, flags.full ? "full" : "normal");
  terminal.print(`${paint("bold", run.id)} ${paint(COLOURS[run.status], run.status)} · ${showUsage(run.usage)}\n\n`);
  if (run.erased_at)
    terminal.print(`This run of ${run.name} began at ${run.started_at}, and was erased at ${run.erased_at}.`);
  for (const event of events) {
    const time = paint("dim", new Date(event.time).toLocaleTimeString("sv-SE"));
    for (const line of timeline.lines(event)) terminal.print(`${time}  ${line}`);
  }
  if (artifacts.length > 0) terminal.print(`\n${showArtifacts(artifacts, paint)}`);
  if (run.stalled) terminal.print(`\n${paint("yellow", `Stalled: ${run.stalled}`)}`);
  for (const wait of run.waiting)
    terminal.print(`\n${showWaiting(wait, paint)}\n${showNextSteps(run.id, wait, paint, session.command)}`);
}
