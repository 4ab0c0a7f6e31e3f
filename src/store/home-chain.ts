import type { HomeEvent } from "../core/events.ts";
import { entryOf, type Head, HOME_CHAIN, type Tip } from "./chain.ts";
import type { Sql } from "./database.ts";
import type { Keyring } from "./keyring.ts";

export async function homeHead(sql: Sql): Promise<Head> {
  return (await sql.get<Head>("SELECT head_seq, head_hash, head_seal FROM home")) as Head;
}

/** To append to a forged head, or to sign it, would seal the forgery. */
export async function homeTip(sql: Sql, keys: Keyring): Promise<Tip> {
  const chain = keys.chain(HOME_CHAIN);
  const tip = chain.tip(await homeHead(sql));
  if (!tip) throw chain.damaged("the record of its last event has been changed");
  return tip;
}

/** Records an event in the transaction that makes it true, and returns its number. */
export async function recordInHome(sql: Sql, keys: Keyring, event: HomeEvent): Promise<number> {
  const chain = keys.chain(HOME_CHAIN);
  const row = chain.next(await homeTip(sql, keys), keys.homeKey, [entryOf(event, Date.now())]);
  const head = chain.head(row);
  chain.insert(sql, row);
  sql.send("UPDATE home SET head_seq = ?, head_hash = ?, head_seal = ?", row.seq, row.hash, head.head_seal);
  return row.seq;
}

export async function isStopped(sql: Sql): Promise<boolean> {
  return (await sql.get("SELECT 1 FROM home WHERE stopped_at IS NOT NULL")) !== undefined;
}
