/** The verbs that go back to a run: replaying it, retrying it and undoing its acts. */
import type { Client } from "../../client/client.ts";
import type { Declares } from "../../config/inputs.ts";
import { CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import type { Run } from "../../core/run.ts";
import type { Cordon, FollowOptions } from "../../runtime/cordon.ts";
import { anothersRun, frozenOf } from "../../runtime/frozen.ts";
import { attend, type ReportOptions } from "../attend.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import type { Paint } from "../terminal.ts";
import { showCompensationPlan, showRetryPlan } from "../views/recovery.ts";
import { counted } from "../views/usage.ts";
import { parseInputs, runnerOf } from "./run.ts";

interface FollowFlags extends ReportOptions {
  plan?: boolean;
  yes?: boolean;
}

export async function replay(session: Session, given: string, { json }: ReportOptions): Promise<number> {
  const { terminal } = session;
  const result = await session.call("GET /v1/runs/:id/replay", { id: given });
  if (json) terminal.json(result);
  else if (result.difference) terminal.print(terminal.paintOut("red", `Not confirmed. ${visible(result.difference)}`));
  else
    terminal.print(
      `Confirmed: given its ${counted(result.results, "recorded result")}, ${result.id} does the same again.`,
    );
  return result.confirmed ? EXIT.ok : EXIT.failed;
}

export async function retry(
  session: Session,
  given: string,
  flags: FollowFlags & { from?: string; input?: string[] },
): Promise<number> {
  const { id, cordon, declared } = await open(session, given);
  const inputs = flags.input && parseInputs(flags.input, declared());
  return follow(session, cordon, flags, showRetryPlan, (more) =>
    cordon.retry(id, { from: flags.from, inputs, ...more }),
  );
}

export async function compensate(session: Session, given: string, flags: FollowFlags): Promise<number> {
  const { id, cordon } = await open(session, given);
  return follow(session, cordon, flags, showCompensationPlan, (options) => cordon.compensate(id, options));
}

async function open(
  session: Session,
  given: string,
): Promise<{ id: string; cordon: Cordon | Client; declared(): Declares["inputs"] }> {
  if (session.server) {
    const { id, name } = await session.call("GET /v1/runs/:id", { id: given });
    const { cordon, entry } = await runnerOf(session, name);
    return { id, cordon, declared: () => entry.inputs };
  }
  const { runs } = (await session.home()).store;
  const id = await runs.expand(given);
  const started = await runs.started(id);
  const { origin } = frozenOf(started);
  if (origin.owner !== "cli") throw anothersRun(id);
  const { cordon, project } = await session.cordon(session.options.config ? session.origin() : origin);
  return { id, cordon, declared: () => project.entry(started.name).inputs };
}

/** The plan comes first. A person who is there to read it is asked whether to go on. */
async function follow<Plan>(
  session: Session,
  cordon: Cordon | Client,
  flags: FollowFlags,
  show: (plan: Plan, paint: Paint) => string,
  start: (options: FollowOptions<Plan>) => Promise<Run>,
): Promise<number> {
  const { terminal } = session;
  if (flags.plan) {
    const review = (plan: Plan): false => {
      if (flags.json) terminal.json(plan);
      else terminal.print(show(plan, terminal.paintOut));
      return false;
    };
    await start({ review });
    return EXIT.ok;
  }
  const review = async (plan: Plan): Promise<void> => {
    terminal.note(`${show(plan, terminal.paint)}\n`);
    if (terminal.isInteractive && !flags.yes && !(await terminal.confirm("Go ahead?"))) {
      throw new CordonError("stopped", "Nothing was started.");
    }
  };
  return attend(session, cordon, flags, (signal) => start({ review, signal }));
}
