import { chownSync, renameSync } from "node:fs";
import { attempt } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { type Pace, pacer } from "../../core/pace.ts";
import { child } from "../../core/paths.ts";
import { type Account, HOME, type Job, type Mount } from "../../sandbox/backend.ts";
import { accountFor, type Exit, type Sandbox } from "../../sandbox/sandbox.ts";
import { worktreeParts } from "../git.ts";
import { onDisk } from "../names.ts";
import { entriesAt, type Tree } from "../tree.ts";
import type { Edit, View } from "../view.ts";
import { Allowance } from "./allowance.ts";
import type { Ground } from "./ground.ts";
import { Layers } from "./layers.ts";
import { Mirror } from "./mirror.ts";
import { Watch } from "./watch.ts";

/** `overlay on a copy` is for root, or another user's workspace: only its first command costs the whole tree. */
export type Staging = "overlay" | "overlay on a copy" | "copy";

type Plan = { staging: "copy"; ground: Mirror } | { staging: Exclude<Staging, "copy">; ground: Ground };

/** What a job left behind. */
type Left = Pick<Edit, "incoming" | "remove">;

/** Where a view meets a sandbox: it lays the view out, has a job run on it, and takes in what the job changed. */
export class Workbench {
  /** The job's home directory, which lasts as long as the run. */
  readonly home: Tree;
  readonly #view: View;
  readonly #sandbox: Sandbox;
  readonly #watch: Watch;
  readonly #account: Account | undefined;
  readonly #allowance: Allowance;
  /** A killed driver's sandbox may take a moment to go, so each process has scratch space of its own. */
  readonly #scratch = newId("scratch");
  #plan: Plan | undefined;

  constructor(view: View, sandbox: Sandbox) {
    this.#view = view;
    this.#sandbox = sandbox;
    this.#account = accountFor(view.conversation ?? view.stage.tree.root);
    this.#watch = new Watch(view.workspace);
    this.home = this.#owned("home");
    this.#allowance = new Allowance([view.stage.directory("files"), this.home], sandbox.config.limits.disk);
    view.stage.sweep();
    view.onEdit = (paths) => {
      if (this.#plan?.ground instanceof Mirror) for (const path of paths) this.#watch.mark(path);
    };
  }

  async staging(): Promise<Staging> {
    this.#plan ??= await this.#choose();
    return this.#plan.staging;
  }

  /** Call this inside `view.exclusive`. A job that is aborted, or that fills the disk, has its changes dropped. */
  async run<R extends Exit>(
    key: string,
    signal: AbortSignal,
    start: (job: Omit<Job, "argv">) => Promise<R>,
  ): Promise<R> {
    this.#plan ??= await this.#choose();
    const [plan, pace] = [this.#plan, pacer(signal)];
    const { workspace } = this.#view;
    let isTakenIn = false;
    try {
      await plan.ground.refresh(await this.#watch.take(), pace);
      const disk = await this.#allowance.left(pace);
      const result = await start({
        cwd: workspace.root,
        env: {},
        mounts: [
          ...worktreeParts(workspace),
          this.#mount(plan),
          { source: this.home.root, target: HOME, writable: true },
        ],
        caps: { ...this.#sandbox.config.limits, disk },
        account: this.#account,
        scratch: this.#view.stage.directory(this.#scratch).root,
      });
      if (result.stopped === "disk") return result;
      const left = await (plan.staging === "copy"
        ? this.#fromCopy(plan.ground, pace)
        : this.#fromUpper(plan.ground, pace));
      isTakenIn = !left || (await this.#view.edit({ key, ...left, maxBytes: disk }));
      return isTakenIn ? result : { ...result, stopped: "disk" };
    } finally {
      if (!isTakenIn) {
        this.#watch.mark("");
        this.#view.stage.tree.remove(`${this.#scratch}/upper`);
      }
    }
  }

  close(): void {
    this.#watch.close();
  }

  /** Whether an overlay works depends on the kernel, the file systems and how they nest, so it is tried. */
  async #choose(): Promise<Plan> {
    const { backend, config } = this.#sandbox;
    const { workspace, stage } = this.#view;
    const { uid, gid } = workspace.stat("") ?? {};
    const mirror = (): Mirror => new Mirror(this.#view, this.#watch, this.#account);
    if (!backend.inspect || !config.overlay) return { staging: "copy", ground: mirror() };

    const works = async (plan: Plan): Promise<boolean> => {
      const mounts = [this.#mount(plan)];
      const trial = { argv: ["true"], cwd: workspace.root, env: {}, mounts, account: this.#account };
      const caps = { ...config.limits, time: 60_000 };
      return (await this.#sandbox.run({ ...trial, caps, scratch: stage.directory(this.#scratch).root })).code === 0;
    };
    if (!this.#account && uid === process.getuid?.() && gid === process.getgid?.()) {
      const ground = new Layers(this.#view, this.#watch, stage.directory(`${this.#scratch}/masks`));
      if (await works({ staging: "overlay", ground })) return { staging: "overlay", ground };
    }
    const ground = mirror();
    return { staging: (await works({ staging: "overlay on a copy", ground })) ? "overlay on a copy" : "copy", ground };
  }

  #mount({ staging, ground: { layers } }: Plan): Mount {
    const target = this.#view.workspace.root;
    if (staging === "copy") return { source: layers[0] as string, target, writable: true };
    const work = this.#view.stage.directory(`${this.#scratch}/work`).root;
    return { layers, upper: { files: this.#owned(`${this.#scratch}/upper`).root, work }, target };
  }

  async #fromCopy(mirror: Mirror, pace: Pace): Promise<Left | undefined> {
    const incoming = this.#view.stage.newTree();
    const remove = await mirror.collect(incoming, pace);
    if (remove.length > 0 || incoming.list("").size > 0) return { incoming, remove };
    incoming.remove("");
    return undefined;
  }

  async #fromUpper(ground: Ground, pace: Pace): Promise<Left | undefined> {
    const upper = this.#view.stage.directory(`${this.#scratch}/upper`);
    upper.unlock("");
    if (upper.list("").size === 0) return undefined;

    const unaccounted = new Map<string, string[]>();
    const directories = [""];
    for (const directory of directories) {
      const before = ground.namesIn(directory);
      if (!before) continue;
      upper.unlock(directory);
      const entries = upper.list(directory);
      for (const [name, kind] of entries) if (kind === "directory") directories.push(child(directory, name));
      unaccounted.set(
        directory,
        before.filter((name) => (entries.get(name) ?? "other") === "other"),
      );
      await pace();
    }
    // That a directory was emptied and made anew is marked by an attribute that Node cannot read. The kernel can.
    const remove = await this.#sandbox.backend.inspect?.([...ground.layers, upper.root], async (root) =>
      [...unaccounted].flatMap(([directory, names]) => {
        const now = attempt(() => entriesAt(onDisk(`${root}/${directory}`)));
        return names
          .filter((name) => now && (now.get(name) ?? "other") === "other")
          .map((name) => child(directory, name));
      }),
    );
    const incoming = this.#view.stage.newTree();
    renameSync(upper.root, incoming.root);
    return { incoming, remove };
  }

  #owned(name: string): Tree {
    const tree = this.#view.stage.directory(name);
    if (this.#account) chownSync(tree.root, this.#account.uid, this.#account.gid);
    return tree;
  }
}
