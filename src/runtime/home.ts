import { setTimeout as sleep } from "node:timers/promises";
import { onAbort, unlessAborted } from "../core/abort.ts";
import type { RunEvent, RunStarted } from "../core/events.ts";
import { type DriverId, hasEnded, type Run } from "../core/run.ts";
import { REVISION } from "../core/version.ts";
import { masterKeyFile, masterKeyPaths, nextKeyFile } from "../secrets/master-key.ts";
import { Redactor } from "../secrets/redactor.ts";
import type { Lease } from "../store/lease.ts";
import { DEFAULT_TAG } from "../store/routing.ts";
import type { Standing } from "../store/runs.ts";
import { Store } from "../store/store.ts";
import { nodeAt } from "./cluster/node.ts";
import { clusterOf, type StoreSetting } from "./cluster/setting.ts";
import { Driver, type Program } from "./driver.ts";
import { type Environment, homeDirectory, localUser, viewsDirectory } from "./environment.ts";
import { Feed } from "./feed.ts";
import { type FollowOptions, follow, POLL_MS } from "./follow.ts";
import { Heartbeat } from "./heartbeat.ts";
import { localStore } from "./local-store.ts";
import { thisProcess } from "./process-identity.ts";
import type { ProjectOptions } from "./project.ts";
import { finishRotation } from "./rotation.ts";
import { Views } from "./views.ts";

interface Begun {
  id: string;
  isNew: boolean;
  driving?: Promise<void>;
}

export interface HomeOptions {
  directory?: string;
  redactor?: Redactor;
  setting?: StoreSetting;
}

export interface Settling {
  /** Drives it once even if it is not due, so that it is looked at under the present configuration. */
  force?: boolean;
  /** Resolves at once if another process has it, or it is for another worker. */
  isImpatient?: boolean;
}

type Places = Pick<ProjectOptions, "hidden" | "views">;

/** The runs in one home, and who drives them. Nothing here needs a configuration. */
export class Home {
  readonly store: Store;
  readonly feed: Feed;
  readonly redactor: Redactor;
  readonly views: Views;
  /** In a cluster, this process drives only runs that have one of these, and no view on another node. */
  tags: readonly string[] = [DEFAULT_TAG];
  readonly directory: string;
  readonly #places: Places;
  readonly #self: DriverId;
  readonly #heartbeat: Heartbeat;
  readonly #drivers = new Map<string, { driver: Driver; done: Promise<unknown> }>();
  #isClosing = false;

  private constructor(directory: string, env: Environment, store: Store, redactor: Redactor) {
    this.directory = directory;
    this.store = store;
    this.redactor = redactor;
    this.feed = new Feed(redactor);
    this.views = new Views(directory, store.id, env);
    const hidden = [directory, ...masterKeyPaths(directory, env), viewsDirectory(directory, env)];
    this.#places = { views: this.views.directory, hidden };
    this.#self = thisProcess();
    this.#heartbeat = new Heartbeat(store.runs, this.#self);
  }

  static async open(env: Environment, options: HomeOptions = {}): Promise<Home> {
    const { directory = homeDirectory(env), redactor = new Redactor(), setting } = options;
    const store = await Store.open({
      ...localStore(directory, env, redactor),
      cluster: await clusterOf(setting, env, redactor),
    });
    const keyFile = masterKeyFile(directory, env);
    if (store.masterKey.source === nextKeyFile(keyFile)) await finishRotation(store, keyFile);
    const home = new Home(directory, env, store, redactor);
    home.node();
    return home;
  }

  /** In a cluster, this node's name. It is read each time, since the views may be lost while the process lives. */
  node(): string | null {
    if (this.store.isCluster) this.store.node = nodeAt(this.views.directory);
    return this.store.node;
  }

  /** The node that has a run's view, if it has one and that is another node. */
  async holderOf(run: string): Promise<string | undefined> {
    const node = this.store.isCluster ? (await this.store.runs.standing(run)).node : null;
    return node === null || node === this.node() ? undefined : node;
  }

  /** Whether this process could drive the run. */
  async canCarryOn(run: string): Promise<boolean> {
    return this.#isFor(await this.store.runs.standing(run));
  }

  /** What a project needs of its home. */
  services(): Pick<ProjectOptions, "redactor" | "store"> & Places {
    return { redactor: this.redactor, store: () => this.store, ...this.#places };
  }

  /** Records a new run and starts to drive it; or with no program, leaves it due. `isNew` is false if the key had begun one. */
  async begin(started: RunStarted, program: Program | undefined, key?: string, most?: number): Promise<Begun> {
    const isQueued = !program || !this.#isFor({ tag: started.route.tag, node: null });
    const lease = await this.store.runs.create(started, this.#self, key, isQueued ? most : undefined);
    if (typeof lease === "string") return { id: lease, isNew: false };
    for (const event of lease.events) this.feed.committed(lease.id, event);
    if (program && this.#isFor(lease)) return { id: lease.id, isNew: true, driving: this.#drive(lease, program, true) };
    await lease.release("running", Date.now());
    return { id: lease.id, isNew: true };
  }

  /**
   * Resolves once the run has ended or waits, driving it whenever it is due, is for this process, and nobody else is.
   * With no program it only deals with the inbox, which any process may do.
   */
  async settle(id: string, program?: () => Promise<Program>, { force, isImpatient }: Settling = {}): Promise<Run> {
    for (let isForced = force, wasStopped = false; !this.#isClosing && !wasStopped; ) {
      const standing = await this.store.runs.standing(id);
      const { status, driven, due } = standing;
      if (!driven && !due && !(isForced && !hasEnded(status))) break;
      // Even to cancel a run is to write in its journal, which is for an engine that can read it.
      const isLater = this.store.isCluster && standing.revision > REVISION;
      if (isLater && hasEnded(status)) break;
      const isAnothers = driven || (program ? !hasEnded(status) && !this.#isFor(standing) : isLater);
      if (isAnothers && !driven && isForced) {
        await this.store.runs.makeDue(id);
        isForced = false;
      }
      if (isAnothers && (isImpatient || (!driven && (await this.store.runs.get(id)).stalled))) break;
      const code = isAnothers || hasEnded(status) ? undefined : await program?.();
      const lease = isAnothers ? undefined : await this.store.runs.claim(id, this.#self, code && standing);
      if (lease) await this.#drive(lease, code, false);
      else await sleep(POLL_MS);
      isForced &&= !lease;
      wasStopped = lease !== undefined && (await this.store.isStopped());
    }
    return this.store.runs.get(id);
  }

  /** Resolves when `settle` would, or when `signal` aborts, and drives nothing. */
  async watch(id: string, signal: AbortSignal): Promise<Run> {
    while (!signal.aborted && !this.#isClosing) {
      const driving = this.#drivers.get(id)?.done;
      const { driven, due } = driving ? { driven: true, due: false } : await this.store.runs.standing(id);
      if (!driven && !due) break;
      await unlessAborted(signal, driving ?? sleep(POLL_MS)).catch(() => undefined);
    }
    return this.store.runs.get(id);
  }

  /** The runs that need a driver. */
  async due(): Promise<string[]> {
    return this.#isClosing || (await this.store.isStopped()) ? [] : this.store.runs.due(this.#self);
  }

  /** Resolves once the run has ended. One that had ended already is left as it is. */
  async cancel(id: string, by: string = localUser()): Promise<Run> {
    // A driver in this process is told at once, so that no call starts while the store is busy.
    this.#drivers.get(id)?.driver.interrupt("cancel", by);
    await this.store.runs.post(id, { kind: "cancel", by });
    return this.settle(id);
  }

  /** A run's journal from the start, then whatever happens to it. */
  events(id: string, options: FollowOptions): AsyncIterableIterator<RunEvent> {
    return follow(this.store.runs, this.feed, id, options);
  }

  /** Runs that this process drives are put down, to be resumed later. Calls in flight have until `cutOff` to finish. */
  async putDown(cutOff: AbortSignal = AbortSignal.abort()): Promise<void> {
    this.#isClosing = true;
    const stints = [...this.#drivers.values()];
    const stop = onAbort(cutOff, () => {
      for (const { driver } of stints) driver.interrupt("shutdown");
    });
    for (const { driver } of stints) driver.handOver();
    await Promise.allSettled(stints.map(({ done }) => done)).finally(stop);
  }

  async close(): Promise<void> {
    await this.putDown();
    // Whoever awaits one of those runs reads its state next, and needs the store for that.
    await new Promise(setImmediate);
    await this.store.close();
  }

  #isFor({ tag, node }: Pick<Standing, "tag" | "node">): boolean {
    const own = this.node();
    return own === null || (this.tags.includes(tag) && (node ?? own) === own);
  }

  #drive(lease: Lease, program: Program | undefined, isNew: boolean): Promise<void> {
    const driver = new Driver(lease, this.feed, this.#self, this.redactor);
    if (this.#isClosing) driver.interrupt("shutdown");
    // A driver that has lost its lease may outlast the start of the next.
    const forget = (): void => {
      if (this.#drivers.get(lease.id)?.driver !== driver) return;
      this.#drivers.delete(lease.id);
      this.feed.putDown(lease.id);
    };
    const done = driver.drive(program, isNew, this.#heartbeat).finally(forget);
    this.#drivers.set(lease.id, { driver, done });
    return done;
  }
}
