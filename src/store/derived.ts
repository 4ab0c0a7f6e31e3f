/** Keeps the tables that are derived from a run's journal in step with it. */
import type { Event, WaitOpened } from "../core/events.ts";
import type { Tip } from "./chain.ts";
import { charge, type Payer, refund, settle, unsend } from "./charges.ts";
import type { Sql } from "./database.ts";
import { recordInHome } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import type { StoredRun } from "./run-row.ts";
import { addWait } from "./waits.ts";

/** `place` is the event's number, and the hash of its row. */
export type Change = (sql: Sql, place: Tip) => unknown;

export function payerOf({ row }: StoredRun, at: string): Payer {
  return { run: row.id, principal: row.principal, at };
}

/** What is committed with an event. For most, that is nothing. `node` is this process's, in a cluster. */
export function changesFor(event: Event, run: StoredRun, keys: Keyring, node: string | null): Change[] {
  const { id, epoch } = run.row;
  // A model call that another driver sends again is paid for again.
  const payerOfModel = (at: string): Payer => payerOf(run, `${at} ${epoch}`);
  const takeMail = (sql: Sql, mail: string): void => sql.send("DELETE FROM inbox WHERE run = ? AND id = ?", id, mail);

  switch (event.type) {
    case "tool.intent": {
      const { stages, charges, at } = event;
      const keepHere: Change = (sql) => sql.send("UPDATE runs SET node = ? WHERE id = ? AND node IS NULL", node, id);
      const changes = stages && node ? [keepHere] : [];
      return charges ? [...changes, (sql) => charge(sql, payerOf(run, at), charges)] : changes;
    }
    case "model.intent":
    case "model.result": {
      const { type, charges, at } = event;
      return charges ? [(sql) => (type === "model.intent" ? charge : settle)(sql, payerOfModel(at), charges)] : [];
    }
    case "tool.unsent":
      return event.wasCharged ? [(sql) => unsend(sql, payerOf(run, event.at))] : [];
    case "wait.opened":
      return [(sql, { seq }) => addWait(sql, id, seq, event.wait)];
    case "wait.closed":
      return [
        async (sql) => {
          const wait = await sql.get<{ seq: number }>("DELETE FROM waits WHERE id = ? RETURNING seq", event.id);
          if (wait && event.decision.kind === "not-applied") {
            await refund(sql, payerOf(run, (await run.event<WaitOpened>(sql, wait.seq)).at));
          }
          takeMail(sql, event.id);
        },
      ];
    case "signal.received":
      return [(sql) => takeMail(sql, event.id)];
    case "run.ended":
      return [
        (sql, { seq, hash }) => {
          const { type, status } = event;
          sql.send("UPDATE runs SET status = ?, end_seq = ? WHERE id = ?", status, seq, id);
          sql.send("DELETE FROM inbox WHERE run = ? AND id NOT IN (SELECT id FROM waits WHERE run = inbox.run)", id);
          return recordInHome(sql, keys, { type, run: id, status, end_seq: seq, hash: hash.toString("hex") });
        },
      ];
    default:
      return [];
  }
}
