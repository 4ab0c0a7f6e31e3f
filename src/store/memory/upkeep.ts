/** Memory's part in the store's own work: writing, erasing runs, and the audit. */
import { CordonError } from "../../core/errors.ts";
import type { HomeEvent } from "../../core/events.ts";
import type { Database, Sql, Work } from "../database.ts";
import type { Keyring } from "../keyring.ts";
import { rewrite } from "../rewrite.ts";
import type { RunRow } from "../run-row.ts";
import { Damaged, ownerOf, Space } from "./space.ts";

type Change = Extract<HomeEvent, { type: "memory.changed" }>;

/** Work that fails is taken back, and the writes that share its commit are not. */
export async function changing<T>(database: Database, work: Work<T>): Promise<T> {
  const outcome = await database.write(async (sql) => {
    await sql.run("SAVEPOINT memory");
    const done = await work(sql).then(
      (value) => ({ value }),
      (error: unknown) => (error instanceof CordonError ? { error } : Promise.reject(error)),
    );
    if ("error" in done) await sql.run("ROLLBACK TO SAVEPOINT memory");
    await sql.run("RELEASE SAVEPOINT memory");
    return done;
  });
  if ("error" in outcome) throw outcome.error;
  return outcome.value;
}

/** An entry's key lives on with its space, so no copy of an entry that has been erased may be left. */
export async function shedCopies(sql: Sql): Promise<void> {
  for (const table of ["memory_entries", "memory_pages"]) await rewrite(sql, table);
}

/** For a run that has just been erased: its drafts, and its conversation's memory if no other run of that is left. */
export async function dropMemoryOf(sql: Sql, keys: Keyring, { id, principal, conversation }: RunRow): Promise<void> {
  const statement = "SELECT 1 FROM runs WHERE principal = ? AND conversation = ? AND erased_at IS NULL LIMIT 1";
  const isLast = conversation !== null && !(await sql.get(statement, principal, conversation));
  const owners = [id, isLast ? ownerOf({ scope: "conversation", principal, of: conversation }) : id];
  const spaces = await sql.all<{ id: string }>("SELECT id FROM memory_spaces WHERE owner IN (?, ?)", ...owners);
  for (const space of spaces) await Space.drop(sql, keys, space.id);
  await sql.run("DELETE FROM memory_writes WHERE run = ?", id);
}

/** Holds each space to the state that the home's chain last recorded for it. */
export async function memoryFaults(
  sql: Sql,
  keys: Keyring,
  events: readonly HomeEvent[],
): Promise<{ chain: string; fault: string }[]> {
  const [expected, rewound] = [new Map<string, Change>(), new Set<string>()];
  for (const event of events) {
    if (event.type === "memory.dropped") for (const known of [expected, rewound]) known.delete(event.space);
    if (event.type !== "memory.changed") continue;
    // Otherwise the next write to an old copy would vouch for it.
    if (event.revision !== (expected.get(event.space)?.revision ?? 0) + 1) rewound.add(event.space);
    expected.set(event.space, event);
  }
  const faultIn = async (id: string): Promise<string | undefined> => {
    const [space, recorded] = [await Space.open(sql, keys, id), expected.get(id)];
    if (!space) return "the whole memory is missing";
    if (!recorded) return "the home's chain has no record of this memory";
    if (rewound.has(id) || space.head.revision !== recorded.revision) return "it was put back to an earlier state";
    return (await space.digest()) === recorded.digest ? undefined : "an entry or its index was removed or replaced";
  };
  const stored = await sql.all<{ id: string }>("SELECT id FROM memory_spaces");
  const faults: { chain: string; fault: string }[] = [];
  for (const chain of new Set([...expected.keys(), ...stored.map(({ id }) => id)])) {
    const fault = await faultIn(chain).catch((error) =>
      error instanceof Damaged ? error.fault : Promise.reject(error),
    );
    if (fault) faults.push({ chain, fault });
  }
  return faults;
}
