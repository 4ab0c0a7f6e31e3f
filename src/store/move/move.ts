/**
 * Moves a SQLite home into a cluster. No transaction spans both, so the home is closed first, and is opened again only
 * when the cluster is seen not to have the copy. A kill can leave neither able to drive a run, and never both.
 */
import { CordonError, messageOf } from "../../core/errors.ts";
import { Turns } from "../../core/turns.ts";
import { HOME_CHAIN } from "../chain.ts";
import type { Database, Sql } from "../database.ts";
import { recordInHome } from "../home-chain.ts";
import type { Keyring } from "../keyring.ts";
import { openPostgres, type PostgresOptions } from "../postgres/postgres.ts";
import { type IsGone, isDriven, type RunRow } from "../run-row.ts";
import { openDatabase, Store, type StoreOptions, unlock } from "../store.ts";
import { verifyChains } from "../verify.ts";
import { type Fence, fenceOf, liftFence, movedError, raiseFence } from "./fence.ts";
import { requireEmpty, transfer, uploadArtifacts } from "./transfer.ts";

type Local = Omit<StoreOptions, "cluster">;

export interface Moved {
  to: string;
  /** False when an earlier try had done it all. */
  copied: boolean;
  runs: number;
  /** Of the runs, those that have not ended. */
  unfinished: number;
  /** The node that has the staged views. */
  node: string;
  /** Where the key that opens the cluster came from. */
  key: string;
}

/** Verifying waits for the bucket, which may take longer than a write is otherwise let stand still. */
const PATIENCE = "SET LOCAL idle_in_transaction_session_timeout = '90s'";

/** `nodeOf` names this machine's node, given the home's id. */
export function moveToCluster(
  local: Local,
  cluster: PostgresOptions,
  nodeOf: (homeId: string) => string,
  by: string,
): Promise<Moved> {
  return withHome(local, async (source, keys) => {
    const target = await openPostgres(cluster, new Turns());
    return new Move(local, source, keys, target, by).make(nodeOf).finally(() => target.close());
  });
}

/** Opens the home again, stopped: its runs know nothing of what the cluster did. Resolves to where it had gone. */
export function undoMove(local: Local, by: string): Promise<string> {
  return withHome(local, (source, keys) =>
    source.write(async (sql) => {
      const fence = await fenceOf(sql);
      if (!fence) throw new CordonError("usage", `The home ${local.directory} has not been moved.`);
      await liftFence(sql, keys, by);
      await sql.run("UPDATE home SET stopped_at = ?", sql.now());
      await recordInHome(sql, keys, { type: "home.stopped", by });
      return fence.moved_to;
    }),
  );
}

async function withHome<T>(local: Local, use: (source: Database, keys: Keyring) => Promise<T>): Promise<T> {
  if (!Store.exists(local.directory)) {
    throw new CordonError("store", `There is no journal in ${local.directory}. Check CORDON_HOME.`);
  }
  const source = await openDatabase(local, new Turns());
  try {
    return await use(source, await unlock(source, local));
  } finally {
    await source.close();
  }
}

class Move {
  readonly #local: Local;
  readonly #source: Database;
  readonly #keys: Keyring;
  readonly #target: Database;
  readonly #by: string;

  constructor(local: Local, source: Database, keys: Keyring, target: Database, by: string) {
    this.#local = local;
    this.#source = source;
    this.#keys = keys;
    this.#target = target;
    this.#by = by;
  }

  async make(nodeOf: (homeId: string) => string): Promise<Moved> {
    const node = nodeOf(this.#keys.homeId);
    const fence = await this.#source.write((sql) => this.#close(sql));
    const copied = await this.#copy(fence, node).catch(async (error: unknown) => {
      const isOpen = await this.#reopen(fence).catch(() => false);
      const state = isOpen
        ? "Nothing was copied, and the home is in use as before."
        : "The home stays closed. Run `cordon store copy` again.";
      throw new CordonError("store", `${messageOf(error)} ${state}`, { cause: error });
    });
    const counted = "SELECT COUNT(*) AS runs, COUNT(*) - COUNT(end_seq) AS unfinished FROM runs";
    const counts = await this.#source.read((sql) => sql.get<Pick<Moved, "runs" | "unfinished">>(counted));
    const { runs = 0, unfinished = 0 } = counts ?? {};
    return { to: this.#target.name, copied, runs, unfinished, node, key: this.#keys.lastMaster.source };
  }

  async #close(sql: Sql): Promise<Fence> {
    const target = this.#target;
    const fence = await fenceOf(sql);
    if (!fence) {
      await target.read((there) => requireEmpty(there, target.name));
      await requireAtRest(sql, this.#local.isGone);
      return raiseFence(sql, this.#keys, target.name, this.#by);
    }
    // Any other copy would be a second one, or one from before what the first has done since.
    const isUnfinished = fence.moved_at === null && fence.moved_to === target.name;
    if (isUnfinished || (await target.read((there) => holds(there, fence)))) return fence;
    throw movedError(this.#local.directory, fence);
  }

  /** The home's write lock is held across the cluster's commit, so that nobody can open the home meanwhile. */
  async #copy(fence: Fence, node: string): Promise<boolean> {
    const [source, target] = [this.#source, this.#target];
    const isThere = await target.read((there) => holds(there, fence));
    // An upload after the copy would bring back what the cluster has erased.
    if (target.bucket && !isThere) await uploadArtifacts(source, target.bucket);
    return source.write(async (sql) => {
      if (!(await stands(sql, fence))) throw new CordonError("conflict", "Another process has opened the home again.");
      const copied = await target.write(async (there) => {
        if (await holds(there, fence)) return false;
        await requireEmpty(there, target.name);
        await there.run(PATIENCE);
        await transfer(sql, there, this.#keys, node);
        // Without figures for the new rows, the planner would scan a whole table for each run.
        await there.run("ANALYZE events, runs, run_keys, artifacts");
        const [fault] = (await verifyChains(there, this.#keys)).faults;
        if (fault) throw new CordonError("store", `The copy does not verify: ${fault.chain}: ${fault.fault}.`);
        return true;
      });
      await sql.run("UPDATE home SET moved_at = COALESCE(moved_at, ?)", sql.now());
      return copied;
    });
  }

  /** It asks in a write, which waits for a commit that may still be on its way. */
  #reopen(fence: Fence): Promise<boolean> {
    return this.#source.write(async (sql) => {
      if (!(await stands(sql, fence))) return !(await fenceOf(sql));
      if (fence.moved_at !== null || (await this.#target.write((there) => holds(there, fence)))) return false;
      await liftFence(sql, this.#keys, this.#by);
      return true;
    });
  }
}

async function stands(sql: Sql, { head_hash }: Fence): Promise<boolean> {
  return (await fenceOf(sql))?.head_hash.equals(head_hash) ?? false;
}

async function holds(sql: Sql, { head_seq, head_hash }: Fence): Promise<boolean> {
  const statement = "SELECT 1 FROM events WHERE chain = ? AND seq = ? AND hash = ?";
  return (await sql.get(statement, HOME_CHAIN, head_seq, head_hash)) !== undefined;
}

async function requireAtRest(sql: Sql, isGone: IsGone): Promise<void> {
  const held = await sql.all<RunRow>("SELECT * FROM runs WHERE driver IS NOT NULL");
  const driven = held.find((row) => isDriven(sql, row, isGone));
  if (!driven) return;
  const problem = `Process ${JSON.parse(driven.driver as string).pid} is driving ${driven.id}.`;
  throw new CordonError("conflict", `${problem} Nothing was copied. End whatever uses this home, and try again.`);
}
