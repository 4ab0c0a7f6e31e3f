import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SandboxConfig } from "../../config/sandbox.ts";
import { type Bind, HOME, type Job } from "../../sandbox/backend.ts";
import type { Egress } from "../../sandbox/egress.ts";
import type { Exit, Sandbox } from "../../sandbox/sandbox.ts";
import type { Workbench } from "../../workspace/shell/workbench.ts";
import type { View } from "../../workspace/view.ts";

export interface ShellCommand {
  command: string;
  network: readonly string[];
  timeMs: number;
}

export type ShellOutcome = Exit & { stdout: string; stderr: string; refused: string[] };

/** An image need not have Bash. */
const IN_AN_IMAGE = 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"';

const ENV = {
  // Otherwise every import would leave a file to be proposed.
  PYTHONDONTWRITEBYTECODE: "1",
  GIT_CONFIG_PARAMETERS: "'safe.directory=*' 'user.name=Cordon' 'user.email=cordon@sandbox.invalid'",
};

/** One run's shell. Nothing is set up before its first command. */
export class Shell {
  readonly config: SandboxConfig;
  readonly sandbox: () => Promise<Sandbox>;
  readonly #view: View;
  readonly #egress: Egress;
  readonly #skills: () => Promise<Bind[]>;
  #workbench: Workbench | undefined;

  constructor(
    view: View,
    config: SandboxConfig,
    sandbox: () => Promise<Sandbox>,
    egress: Egress,
    skills: () => Promise<Bind[]>,
  ) {
    this.#view = view;
    this.config = config;
    this.sandbox = sandbox;
    this.#egress = egress;
    this.#skills = skills;
  }

  /** Call this inside `view.exclusive`. */
  async run({ command, network, timeMs }: ShellCommand, key: string, signal: AbortSignal): Promise<ShellOutcome> {
    // The user's own cache of crates is read-only, so a run that downloads any keeps one of its own.
    const hasOwnCrates = network.length > 0 || existsSync(join(this.#view.stage.tree.root, "home/.cargo"));
    const argv = this.config.image ? ["/bin/sh", "-c", IN_AN_IMAGE, command] : ["bash", "-c", command];

    return this.onView(key, signal, async (base, sandbox) => {
      const env = { ...(hasOwnCrates && { CARGO_HOME: `${HOME}/.cargo` }), ...base.env };
      const mounts = [...base.mounts, ...(await this.#skills())];
      const job: Job = { ...base, argv, env, mounts, caps: { ...base.caps, time: timeMs } };
      if (network.length === 0) return { ...(await sandbox.run(job, signal)), refused: [] };
      const way = await this.#egress.open(job, network);
      try {
        return { ...(await sandbox.run(way.job, signal)), refused: way.refused() };
      } finally {
        await way.close();
      }
    });
  }

  /** Lays the view out for the job that `start` runs, and takes in what it changed. Call this inside `view.exclusive`. */
  async onView<R extends Exit>(
    key: string,
    signal: AbortSignal,
    start: (job: Omit<Job, "argv">, sandbox: Sandbox) => Promise<R>,
  ): Promise<R> {
    const sandbox = await this.sandbox();
    this.#workbench ??= new (await import("../../workspace/shell/workbench.ts")).Workbench(this.#view, sandbox);
    return this.#workbench.run(key, signal, (job) => start({ ...job, env: { ...ENV, ...this.config.env } }, sandbox));
  }

  close(): void {
    this.#workbench?.close();
  }
}
