/** The home's chain, a page at a time, with each run's events just before the event that vouches for them. */
import { CordonError, messageOf } from "../../core/errors.ts";
import { quoted } from "../../core/printable.ts";
import type { Anchor, Audit, HomeLink } from "../../store/audit.ts";
import { type AuditRecord, homeRecord, runRecords } from "./trail.ts";

export interface ExportOptions {
  cursor?: string;
  until?: number;
  /** In milliseconds since 1970. */
  since?: number;
  limit: number;
  withContent: boolean;
}

export interface ExportPage<T = AuditRecord> {
  items: T[];
  /** Where to go on from, now or on another day. */
  cursor: string;
  /** The last event of the home's chain that this export takes in. Give it back with the cursor, for the next page. */
  until: number;
  more: boolean;
  /** How many of the items stand for a journal that is damaged. */
  faults: number;
}

const FAULT = "audit.fault";
const HASH_DIGITS = 16;
export const CURSOR = /^(\d{1,15})-[\da-f]{16}$/;

export async function exportPage(audit: Audit, options: ExportOptions): Promise<ExportPage> {
  const { since = 0, limit } = options;
  let { cursor = cursorAt(0, "0".repeat(HASH_DIGITS)) } = options;
  let seq = await placeOf(audit, cursor);
  const until =
    options.until === undefined ? (await audit.mark()).seq : Math.min(options.until, (await audit.end()).seq);
  const items: AuditRecord[] = [];
  for (const { event, hash } of await audit.links(seq, Math.min(until, seq + limit))) {
    const records = event.time < since ? [] : await recordsOf(audit, event, options.withContent);
    for (const record of records) if (Date.parse(record.time) >= since) items.push(record);
    [seq, cursor] = [event.seq, cursorAt(event.seq, hash)];
    if (items.length >= limit) break;
  }
  return { items, cursor, until, more: seq < until, faults: items.filter(({ type }) => type === FAULT).length };
}

function cursorAt(seq: number, hash: string): string {
  return `${seq}-${hash.slice(0, HASH_DIGITS)}`;
}

/** To go on from a place that the chain no longer has would pass over a rollback in silence. */
async function placeOf(audit: Audit, cursor: string): Promise<number> {
  const seq = Number(CURSOR.exec(cursor)?.[1]);
  if (Number.isNaN(seq)) throw new CordonError("usage", `${quoted(cursor)} is not a cursor that an export gave.`);
  const [hash] = await audit.hashesAt([seq]);
  if (hash && cursorAt(seq, hash) === cursor) return seq;
  throw new CordonError(
    "conflict",
    `The home's chain no longer has event ${seq} as it was exported: it has been rolled back, or this is another home. ` +
      "Find out why, and then export with no cursor.",
  );
}

async function recordsOf(audit: Audit, event: HomeLink["event"], withContent: boolean): Promise<AuditRecord[]> {
  const own = homeRecord(event, withContent);
  if (event.type !== "run.marked" && event.type !== "run.ended") return [own];
  const vouched = await vouchedBy(audit, event, withContent).catch((error: unknown) => {
    // One damaged run must not keep all that came after it from being shipped.
    if (!(error instanceof CordonError) || error.cause) throw error;
    return [{ chain: event.run, seq: 0, time: own.time, type: FAULT, run: event.run, reason: messageOf(error) }];
  });
  return [...vouched, own];
}

async function vouchedBy(audit: Audit, anchor: Anchor, withContent: boolean): Promise<AuditRecord[]> {
  const { run } = anchor;
  const { principal, after, events } = await audit.stretch(anchor);
  if (Array.isArray(events)) return runRecords(run, events, withContent).slice(after);
  return events.erased.slice(after).map(({ seq, type, time }) => ({
    chain: run,
    seq,
    time: new Date(time).toISOString(),
    type,
    run,
    principal,
    erased: true,
  }));
}
