import type { HomeEvent } from "../core/events.ts";
import { type EventRow, HOME_CHAIN, rowHolding, START, tipOf } from "./chain.ts";
import type { Sql } from "./database.ts";
import { homeHead } from "./home-chain.ts";
import type { Keyring } from "./keyring.ts";
import { memoryFaults } from "./memory/upkeep.ts";
import { paged } from "./paged.ts";
import { keyOf, type RunRow, StoredRun } from "./run-row.ts";

export interface Verification {
  ok: boolean;
  runs: number;
  /** How many of the runs are erased. */
  erased: number;
  events: number;
  faults: { chain: string; fault: string }[];
}

type Start = Extract<HomeEvent, { type: "run.started" }>;
type End = Extract<HomeEvent, { type: "run.ended" }>;
type Mark = Extract<HomeEvent, { type: "run.marked" }>;

/** Checks every chain and all memory, and that the home's chain and the runs' agree on which runs there are and how they ended. */
export async function verifyChains(sql: Sql, keys: Keyring): Promise<Verification> {
  const home = keys.chain(HOME_CHAIN);
  const starts = new Map<string, Start>();
  const erased = new Set<string>();
  const expected = new Map<string, End | undefined>();
  const marks = new Map<string, Mark[]>();
  const ofMemory: HomeEvent[] = [];
  const take = (event: HomeEvent): void => {
    if (event.type === "memory.changed" || event.type === "memory.dropped") ofMemory.push(event);
    if (event.type === "run.started") {
      expected.set(event.run, undefined);
      starts.set(event.run, event);
      marks.set(event.run, []);
    }
    if (event.type === "run.ended") expected.set(event.run, event);
    if (event.type === "run.marked") marks.get(event.run)?.push(event);
    if (event.type === "run.erased") erased.add(event.run);
  };

  let [tip, events, runs] = [START, 0, 0];
  let homeFault: string | undefined;
  const homeRows = "SELECT * FROM events WHERE chain = ? AND seq > ? ORDER BY seq";
  for await (const row of paged<EventRow>(sql, homeRows, "seq", HOME_CHAIN)) {
    homeFault ??= home.faultAfter(tip, row);
    if (!homeFault) home.open<HomeEvent>(keys.homeKey, row).forEach(take);
    tip = tipOf(row);
    events += countOf([row]);
  }
  homeFault ??= home.faultAtEnd(tip, await homeHead(sql));
  const faults = homeFault ? [{ chain: HOME_CHAIN, fault: homeFault }] : [];
  if (homeFault) for (const known of [erased, expected]) known.clear();

  for await (const run of paged<RunRow>(sql, "SELECT * FROM runs WHERE number > ? ORDER BY number", "number")) {
    runs++;
    const rows = await keys.chain(run.id).rows(sql);
    const end = expected.get(run.id);
    const disagreement = (): string | undefined => {
      const start = starts.get(run.id);
      if (!start) return "the home's chain has no record of its start";
      if (start.name !== run.name) return "the home's chain gives it another name";
      if (start.principal !== run.principal) return "the home's chain gives it another principal";
      if (run.end_seq !== (end?.end_seq ?? null)) return "the home's chain disagrees on whether it ended";
      if (erased.has(run.id) !== (run.erased_at !== null)) return "the home's chain disagrees on whether it was erased";
      // Every one, since a journal that was cut short may have been marked again since.
      const mark = marks.get(run.id)?.find((it) => rowHolding(rows, it.head_seq)?.hash.toString("hex") !== it.hash);
      if (mark) return `the home's chain records another event ${mark.head_seq}`;
      const last = end && rows.findLast(({ seq }) => seq <= end.end_seq);
      const agrees = !end || (last?.hash.toString("hex") === end.hash && run.status === end.status);
      return agrees ? undefined : "the home's chain records another ending";
    };
    const fault = (await runFault(sql, keys, run, rows)) ?? (homeFault ? undefined : disagreement());
    if (fault) faults.push({ chain: run.id, fault });
    expected.delete(run.id);
    events += countOf(rows);
  }
  for (const chain of expected.keys()) faults.push({ chain, fault: "the whole run is missing" });
  if (!homeFault) faults.push(...(await memoryFaults(sql, keys, ofMemory)));
  return { ok: faults.length === 0, runs, erased: erased.size, events, faults };
}

function countOf(rows: readonly EventRow[]): number {
  return rows.reduce((count, row) => count + tipOf(row).seq - row.seq + 1, 0);
}

/** What is wrong with one run taken alone: its chain, its key or its artifacts. */
export async function runFault(
  sql: Sql,
  keys: Keyring,
  row: RunRow,
  rows: readonly EventRow[],
): Promise<string | undefined> {
  const isErased = row.erased_at !== null;
  const fault = keys.chain(row.id).fault(rows, row, isErased);
  if (fault || isErased) return fault;
  const key = await keyOf(sql, keys, row.id);
  if (typeof key === "string") return key;
  const run = new StoredRun(keys, row, key);
  for (const { id } of run.artifactsIn(rows)) {
    const content = await run.artifacts.get(sql, id);
    if (typeof content === "string") return `${id} ${content}`;
  }
  return undefined;
}
