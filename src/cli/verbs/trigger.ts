import { readTextFile } from "../../config/text-file.ts";
import type { Delivery } from "../../core/delivery.ts";
import { attempt, CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { titledTable } from "../views/table.ts";

const WAIT_SECONDS = 3;

const OUTCOMES: Partial<Record<Delivery["state"], [code: number, text: string]>> = {
  waiting: [EXIT.waiting, "waits: for `cordon serve`, for an earlier run, or for room in the trigger's budget."],
  filtered: [EXIT.ok, "did not pass the filter."],
  skipped: [EXIT.ok, "was skipped, since an earlier run has not ended."],
};

export async function list(session: Session, id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const show = (all: object[], none: string, titles: string[], rows: (string | number | undefined)[][]): void => {
    const cells = rows.map((row) => row.map((cell) => visible(String(cell ?? ""))));
    if (json) terminal.json(all);
    else if (all.length === 0) terminal.note(none);
    else terminal.print(titledTable(titles, cells, terminal.paintOut));
  };
  if (id !== undefined) {
    const all = await session.call("GET /v1/triggers/:id/deliveries", { id });
    const rows = all.map(({ id, received_at, state, run, error }) => [id, received_at, state, run ?? error]);
    return show(all, "It has had no delivery.", ["DELIVERY", "RECEIVED", "STATE", "OUTCOME"], rows);
  }
  const all = await session.call("GET /v1/triggers", {});
  const rows = all.map(({ name, kind, run, waiting, failed, next_at, last }) => {
    return [name, kind, run, waiting, failed, next_at, last && `${last.received_at} ${last.state}`];
  });
  show(all, "There are no triggers.", ["TRIGGER", "KIND", "RUNS", "WAITING", "FAILED", "NEXT", "LAST"], rows);
}

export async function fire(
  session: Session,
  id: string,
  { payload: given, event, json }: { payload?: string; event?: string; json?: boolean },
): Promise<number> {
  const { terminal } = session;
  const text = given?.startsWith("@") ? readTextFile(given.slice(1)) : given;
  const payload = text === undefined ? undefined : attempt(() => JSON.parse(text));
  if (text !== undefined && payload === undefined) {
    throw new CordonError("usage", "--payload must be JSON, or @ and the name of a file that holds JSON.");
  }
  const delivery = await session.call("POST /v1/triggers/:id/fire", { id, payload, event, wait: WAIT_SECONDS });
  const { state, run, error } = delivery;
  const [code, outcome] = run ? [EXIT.ok, `began ${run}.`] : (OUTCOMES[state] ?? [EXIT.failed, `failed. ${error}`]);
  if (json) terminal.json(delivery);
  else if (run) terminal.print(run);
  terminal.note(visible(`${delivery.id} ${outcome}`), code === EXIT.failed ? "red" : "dim");
  return code;
}

export async function retry(session: Session, id: string, { json }: { json?: boolean }): Promise<void> {
  const result = await session.call("POST /v1/triggers/:id/retry", { id });
  if (json) session.terminal.json(result);
  session.terminal.note(`Failed deliveries put back in line: ${result.retried.length}.`);
}
