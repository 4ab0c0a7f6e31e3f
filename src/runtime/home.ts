import { setTimeout as sleep } from "node:timers/promises";
import { CordonError } from "../core/errors.ts";
import type { RunEvent, RunStarted, WaitOpened } from "../core/events.ts";
import { toJson } from "../core/json.ts";
import { type Decision, type DriverId, hasEnded, type Run, type Waiting } from "../core/run.ts";
import { loadMasterKeys, masterKeyFile, masterKeyPaths, nextKeyFile } from "../secrets/master-key.ts";
import { Redactor } from "../secrets/redactor.ts";
import type { Lease } from "../store/lease.ts";
import { Store } from "../store/store.ts";
import { readAnswer } from "./answers.ts";
import { checkApproval } from "./changes.ts";
import { Driver, type Program } from "./driver.ts";
import { type Environment, homeDirectory, localUser, viewsDirectory } from "./environment.ts";
import { Feed } from "./feed.ts";
import { follow, POLL_MS } from "./follow.ts";
import { isGone, thisProcess } from "./process-identity.ts";
import type { ProjectOptions } from "./project.ts";
import { finishRotation } from "./rotation.ts";
import { Views } from "./views.ts";

/** The kind of wait that each decision answers, and the command that gives such a decision. */
const ANSWERS: Partial<Record<Decision["kind"], Waiting["kind"]>> = {
  approved: "approval",
  denied: "approval",
  answered: "question",
  applied: "uncertain",
  "not-applied": "uncertain",
};
const VERBS: Partial<Record<Waiting["kind"], string>> = {
  approval: "`approve` or `deny`",
  question: "`answer`",
  uncertain: "`resolve`",
  signal: "`signal`, or `resume` if the home was stopped",
};

type Places = Pick<ProjectOptions, "hidden" | "views">;

/** The runs in one home, and who drives them. Nothing here needs a configuration. */
export class Home {
  readonly store: Store;
  readonly feed = new Feed();
  readonly redactor: Redactor;
  readonly views: Views;
  readonly #places: Places;
  readonly #self: DriverId;
  readonly #drivers = new Map<Driver, Promise<unknown>>();
  #isClosing = false;

  private constructor(store: Store, self: DriverId, redactor: Redactor, views: Views, hidden: string[]) {
    this.store = store;
    this.redactor = redactor;
    this.views = views;
    this.#places = { views: views.directory, hidden };
    this.#self = self;
  }

  static async open(env: Environment, directory: string = homeDirectory(env)): Promise<Home> {
    const [self, redactor] = [thisProcess(), new Redactor()];
    const store = await Store.open({
      directory,
      isGone: (driver) => isGone(driver, self),
      async masterKeys(isNewHome) {
        const masters = await loadMasterKeys(directory, env, isNewHome);
        for (const { key } of masters) redactor.learn(key.toString("hex"));
        return masters;
      },
    });
    const keyFile = masterKeyFile(directory, env);
    if (store.masterKey.source === nextKeyFile(keyFile)) await finishRotation(store, keyFile);
    const hidden = [directory, ...masterKeyPaths(directory, env), viewsDirectory(directory, env)];
    return new Home(store, self, redactor, new Views(directory, store.id, env), hidden);
  }

  /** What a project needs of its home. */
  services(): Pick<ProjectOptions, "redactor" | "store"> & Places {
    return { redactor: this.redactor, store: () => this.store, ...this.#places };
  }

  /** Records a new run and starts to drive it. `driving` is absent when the key had begun a run already. */
  async begin(started: RunStarted, program: Program, key?: string): Promise<{ id: string; driving?: Promise<void> }> {
    const lease = await this.store.runs.create(started, this.#self, key);
    if (typeof lease === "string") return { id: lease };
    for (const event of lease.events) this.feed.publish({ ...event, run: lease.id });
    return { id: lease.id, driving: this.#drive(lease, program, true) };
  }

  /**
   * Resolves once the run has ended or waits, driving it whenever it is due and nobody else is.
   * `force` drives it once even if it is not due, so that it is looked at under the present configuration.
   */
  async settle(id: string, program: () => Promise<Program | undefined>, force = false): Promise<Run> {
    for (let isForced = force, wasStopped = false; !this.#isClosing && !wasStopped; ) {
      const { status, driven, due } = await this.store.runs.standing(id);
      if (!driven && !due && !(isForced && !hasEnded(status))) break;
      const code = driven || hasEnded(status) ? undefined : await program();
      const lease = driven ? undefined : await this.store.runs.claim(id, this.#self);
      if (lease) await this.#drive(lease, code, false);
      else await sleep(POLL_MS);
      isForced &&= !lease;
      wasStopped = lease !== undefined && (await this.store.isStopped());
    }
    return this.store.runs.get(id);
  }

  async runWaitingOn(id: string): Promise<string> {
    return (await this.#openWait(id)).run;
  }

  /** Leaves a decision in its run's inbox, and returns that run's id. */
  async decide(id: string, given: Decision, by: string = localUser()): Promise<string> {
    const found = await this.#openWait(id);
    this.#checkDecision(found.run, found.opened, given);
    const decision: Decision =
      given.kind === "answered" ? { ...given, value: await readAnswer(found.opened.wait, given.value, by) } : given;
    if (decision.kind === "approved") await checkApproval(this.store, found.run, found.opened.wait, decision.paths);
    const mail = { kind: "decision", id, decision: this.redactor.json(toJson(decision)) as Decision, by } as const;
    if (await this.store.runs.post(found.run, mail)) return found.run;
    throw new CordonError(
      "conflict",
      `${id} has already been decided. \`cordon resume ${found.run}\` carries the run on.`,
    );
  }

  /** Resolves once the run has ended. One that had ended already is left as it is. */
  async cancel(id: string, by: string = localUser()): Promise<Run> {
    // A driver in this process is told at once, so that no call starts while the store is busy.
    for (const driver of this.#drivers.keys()) if (driver.run === id) driver.interrupt("cancel");
    await this.store.runs.post(id, { kind: "cancel", by });
    return this.settle(id, async () => undefined);
  }

  /** A run's journal from the start, then whatever happens to it, until it ends or waits. */
  events(id: string, after = 0): AsyncIterableIterator<RunEvent> {
    return follow(this.store.runs, this.feed, id, after);
  }

  /** Runs that this process is driving are put down where they are, to be resumed later. */
  async putDown(): Promise<void> {
    this.#isClosing = true;
    for (const driver of this.#drivers.keys()) driver.interrupt("shutdown");
    await Promise.allSettled(this.#drivers.values());
  }

  async close(): Promise<void> {
    await this.putDown();
    // Whoever awaits one of those runs reads its state next, and needs the store for that.
    await new Promise(setImmediate);
    await this.store.close();
  }

  #drive(lease: Lease, program: Program | undefined, isNew: boolean): Promise<void> {
    const driver = new Driver(lease, this.feed, this.#self, this.redactor);
    if (this.#isClosing) driver.interrupt("shutdown");
    const driving = driver.drive(program, isNew).finally(() => this.#drivers.delete(driver));
    this.#drivers.set(driver, driving);
    return driving;
  }

  async #openWait(id: string): Promise<{ run: string; opened: WaitOpened }> {
    const found = await this.store.runs.openWait(id);
    if (found) return found;
    const hint = id.startsWith("run_") ? "That names a run, not what it waits for." : "It may have been decided.";
    throw new CordonError(
      "not_found",
      `Nothing with the id "${id}" is waiting. ${hint} \`cordon runs\` shows what is.`,
    );
  }

  #checkDecision(run: string, { wait, once }: WaitOpened, decision: Decision): void {
    if (ANSWERS[decision.kind] !== wait.kind) {
      const how = VERBS[wait.kind] ? `Use ${VERBS[wait.kind]}.` : wait.reason;
      throw new CordonError("usage", `${wait.id} is of the kind "${wait.kind}". ${how}`);
    }
    if (["approved", "answered"].includes(decision.kind) && Date.parse(wait.expires_at ?? "") <= Date.now()) {
      const next = `\`cordon resume ${run}\` carries the run on`;
      throw new CordonError(
        "conflict",
        `${wait.id} expired at ${wait.expires_at}, and counts as ${wait.kind === "approval" ? "denied" : "unanswered"}. ${next}.`,
      );
    }
    if (decision.kind === "approved" && decision.remember && !wait.can_remember) {
      throw new CordonError(
        "usage",
        `This call to ${wait.tool} can be approved only once, not for the rest of the run.`,
      );
    }
    if (decision.kind === "not-applied" && once && once.sendBy > Date.now() && !isGone(once.sender, this.#self)) {
      const seconds = Math.ceil((once.sendBy - Date.now()) / 1000);
      throw new CordonError(
        "conflict",
        `The process that made this call could still send it. Check again in ${seconds}s.`,
      );
    }
  }
}
