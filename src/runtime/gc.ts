/** Retention: which runs are due to be erased, and what goes with them. */

import { lstatSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Trigger } from "../config/triggers.ts";
import { DURATION, parseDuration } from "../core/duration.ts";
import { attempt, CordonError, messageOf } from "../core/errors.ts";
import { pacer } from "../core/pace.ts";
import { BucketError } from "../store/bucket.ts";
import type { Store } from "../store/store.ts";
import { isNode } from "./cluster/node.ts";
import { localUser } from "./environment.ts";
import { type Frozen, frozenOf } from "./frozen.ts";
import type { Home } from "./home.ts";
import { removeView, type Views } from "./views.ts";

export interface GcOptions {
  /** Erases this one run now, whatever its age. */
  run?: string;
  /** Such as `7d`. It stands in for the retention of every run in the home. */
  olderThan?: string;
  /** Changes nothing, and reports what would be done. */
  dryRun?: boolean;
  /** Who erases, for the record. The user who runs this process by default. */
  principal?: string;
}

export interface GcReport {
  dry_run: boolean;
  erased: { id: string; name: string; bytes: number }[];
  /** Runs that were due, and cannot be erased yet. */
  kept: { id: string; reason: string }[];
  /** The staged views that were removed. */
  views: string[];
  /** How many memories had expired. */
  memories: number;
  /** What should be gone and is not. */
  problems: string[];
  /** In a cluster: where erased bytes may still be. */
  caveat?: string;
}

/** The configuration in use: its file, if it has one, and its retention in milliseconds, or null for ever. */
export interface Retention {
  config?: string;
  ms: number | null;
}

/** For a collection that a server makes by itself. */
interface Serving {
  /** Once it aborts, the collection rejects before its next run or view, and the next one does the rest. */
  signal?: AbortSignal;
  /** Their deliveries that still wait are kept. */
  served?: readonly Trigger[];
}

/** A run that has been found fit to erase. */
interface Due {
  id: string;
  frozen: Frozen | undefined;
  idleSince?: number;
  plan: { name: string; bytes: number };
}

/** How much is erased in one commit, during which SQLite holds up the process. */
const BATCH = { runs: 32, bytes: 2 ** 20 };
/** The doctor's trial view is in use for a few seconds, and no run vouches for it. */
const DOCTOR_MS = 3_600_000;

/** `retention` is asked for only when the options leave it to the configuration. */
export async function gc(
  home: Home,
  options: GcOptions,
  retention: () => Promise<Retention>,
  { signal, served = [] }: Serving = {},
): Promise<GcReport> {
  const { run, olderThan } = options;
  if (run !== undefined && olderThan !== undefined) throw new CordonError("usage", "Give a run or an age, not both.");
  if (olderThan !== undefined && !DURATION.test(olderThan)) {
    throw new CordonError("usage", `"${olderThan}" is not an age. Give one with a unit, such as 12h or 30d.`);
  }
  const collection = new Collection(home, options, signal);
  if (run !== undefined) await collection.eraseNow(run);
  else if (olderThan !== undefined) await collection.eraseDue(parseDuration(olderThan));
  else {
    const { config, ms } = await retention();
    // A home is shared by many configurations, and one must not cut short what another keeps.
    await collection.eraseDue(ms, (then) => (config && then.origin.config === config ? ms : then.retentionMs));
  }
  return collection.finish(served);
}

/** In a cluster: removes this node's views of the runs that any node has erased. */
export async function collectViews(home: Home, signal: AbortSignal): Promise<Pick<GcReport, "views" | "problems">> {
  return new Collection(home, {}, signal).removeLeftViews(null);
}

class Collection {
  readonly #home: Home;
  readonly #store: Store;
  readonly #views: Views;
  readonly #by: string;
  readonly #report: GcReport;
  /** The store answers without a turn of the event loop, so a server would be deaf without this. */
  readonly #pause: () => Promise<void>;

  constructor(home: Home, { dryRun = false, principal = localUser() }: GcOptions, signal?: AbortSignal) {
    const pace = pacer();
    this.#pause = async () => {
      await pace();
      signal?.throwIfAborted();
    };
    this.#home = home;
    this.#store = home.store;
    this.#views = home.views;
    this.#by = principal;
    this.#report = { dry_run: dryRun, erased: [], kept: [], views: [], memories: 0, problems: [] };
  }

  async eraseNow(id: string): Promise<void> {
    const frozen = await this.#frozen(id).catch(() => undefined);
    const plan = await this.#store.eraser.plan(id);
    if (plan && "bytes" in plan) await this.#eraseAll([{ id, frozen, plan }]);
    const obstacle = plan && "obstacle" in plan ? plan.obstacle : this.#report.kept[0]?.reason;
    if (obstacle) throw new CordonError("conflict", `${id} cannot be erased: ${obstacle}. See \`cordon show ${id}\`.`);
    await this.#removeView(this.#views.directory, id);
    const node = await this.#home.holderOf(id);
    if (!node) return;
    const problem = `The staged view of ${id} is on the node ${node}.`;
    this.#report.problems.push(
      `${problem} A worker or server there removes it within ten minutes, as does \`cordon gc\`.`,
    );
  }

  /** `age` is for orphaned views, and for every run unless `ageOf` says otherwise. */
  async eraseDue(age: number | null, ageOf = (_then: Frozen) => age): Promise<void> {
    const now = Date.now();
    const before = (ms: number | null): number => now - (ms ?? Infinity);
    let batch: Due[] = [];
    for await (const { id, time } of this.#store.eraser.ended()) {
      await this.#pause();
      await this.#withBucket("Runs that have artifacts were passed over.", async () => {
        const frozen = await this.#frozen(id);
        const idleSince = before(frozen ? ageOf(frozen) : age);
        const plan = time <= idleSince && (await this.#store.eraser.plan(id, idleSince));
        if (plan && "obstacle" in plan) this.#report.kept.push({ id, reason: plan.obstacle });
        else if (plan) batch.push({ id, frozen, idleSince, plan });
      });
      if (batch.length < BATCH.runs && batch.reduce((sum, { plan }) => sum + plan.bytes, 0) < BATCH.bytes) continue;
      await this.#eraseAll(batch);
      batch = [];
    }
    await this.#eraseAll(batch);
    // A node's directory serves each store that its home is used with, so a view that seems an orphan may be another's.
    await this.removeLeftViews(isNode(this.#views.directory) ? null : age);
    await this.#pause();
    const { expired, problems } = await this.#store.curator.sweep(this.#report.dry_run);
    this.#report.memories = expired;
    this.#report.problems.push(...problems);
  }

  /** Those of erased runs, and orphans of this age. */
  async removeLeftViews(age: number | null): Promise<GcReport> {
    const [now, { directory }] = [Date.now(), this.#views];
    // A run is on disk before its view is made, so a view that is listed first and has no run afterwards never will.
    for (const name of this.#views.list()) {
      await this.#pause();
      const changed = statOf(join(directory, name))?.mtimeMs ?? Infinity;
      const isOld = Math.floor(changed) <= now - (name.startsWith("doctor") ? DOCTOR_MS : (age ?? Infinity));
      if ((await this.#store.eraser.isErased(name)) ?? isOld) await this.#removeView(directory, name);
    }
    return this.#report;
  }

  /** The scrub is done even when nothing was erased: an earlier collection may have been killed before its own. */
  async finish(served: readonly Trigger[]): Promise<GcReport> {
    if (!this.#report.dry_run)
      await Promise.all([this.#store.eraser.pruneCharges(), this.#store.deliveries.prune(served)]);
    if (!this.#report.dry_run && !(await this.#store.eraser.scrub())) {
      const problem = "Another process is still reading the database, so erased bytes may remain in its files.";
      this.#report.problems.push(`${problem} Run \`cordon gc\` again.`);
    }
    if (this.#report.dry_run) return this.#report;
    const { eraser } = this.#store;
    await this.#withBucket("Objects of erased runs are left for the next `cordon gc`.", () => eraser.removeObjects());
    return { ...this.#report, ...(eraser.caveat && { caveat: eraser.caveat }) };
  }

  async #withBucket(otherwise: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => {
      if (!(error instanceof BucketError)) throw error;
      const { problems } = this.#report;
      if (!problems.some((it) => it.startsWith(otherwise))) problems.push(`${otherwise} ${error.message}`);
    });
  }

  /** They share a commit. A view goes last, when nothing can need it any more. */
  async #eraseAll(batch: readonly Due[]): Promise<void> {
    const erasures = await Promise.all(
      batch.map(({ id, idleSince, plan }) =>
        this.#report.dry_run ? plan : this.#store.eraser.erase(id, this.#by, idleSince),
      ),
    );
    for (const [i, { id, frozen }] of batch.entries()) {
      const erasure = erasures[i];
      if (erasure && "obstacle" in erasure) this.#report.kept.push({ id, reason: erasure.obstacle });
      else if (erasure) {
        this.#report.erased.push({ id, ...erasure });
        await this.#removeViewOf(id, frozen);
      }
    }
  }

  async #removeViewOf(id: string, frozen: Frozen | undefined): Promise<void> {
    const directory = (this.#store.isCluster ? undefined : frozen?.workspace.views) ?? this.#views.directory;
    if (this.#views.owns(directory)) await this.#removeView(directory, id);
    else if (statOf(join(directory, id))) {
      const problem = `${join(directory, id)} was left, since a home at another path made it.`;
      this.#report.problems.push(`${problem} If that home is gone, delete it.`);
    }
  }

  async #removeView(directory: string, name: string): Promise<void> {
    const { views, problems, dry_run } = this.#report;
    const path = join(directory, name);
    if (!statOf(path) || (dry_run && views.includes(path))) return;
    try {
      if (!dry_run) await removeView(directory, name);
      views.push(path);
    } catch (error) {
      const problem = `${path} cannot be removed: ${messageOf(error)}.`;
      if (!problems.includes(problem)) problems.push(problem);
    }
  }

  /** Nothing, for a run that is damaged or that another process has just erased. The eraser says which. */
  #frozen(id: string): Promise<Frozen | undefined> {
    return this.#store.runs
      .started(id)
      .then(frozenOf, (error) => (error instanceof BucketError ? Promise.reject(error) : undefined));
  }
}

function statOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(path));
}
