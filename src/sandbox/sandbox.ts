import { hash } from "node:crypto";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { BackendName, Caps, SandboxConfig } from "../config/sandbox.ts";
import { onAbort } from "../core/abort.ts";
import { attempt, CordonError, messageOf } from "../core/errors.ts";
import { type Account, type Backend, HOME, type Job, type Launched, PROXY_URL } from "./backend.ts";
import { type Host, type HostOptions, surveyHost } from "./host.ts";
import { collect } from "./output.ts";

export type SandboxOptions = Omit<HostOptions, "toolchains">;

const BACKENDS: Record<BackendName, (config: SandboxConfig, options: SandboxOptions) => Promise<Backend>> = {
  async bubblewrap(config, options) {
    const { Bubblewrap } = await import("./bubblewrap.ts");
    return Bubblewrap.open(linuxHost(config, options), options.env.PATH);
  },
  async gvisor(config, options) {
    const { Gvisor } = await import("./gvisor.ts");
    return new Gvisor(linuxHost(config, options), options.env.PATH);
  },
  podman: openContainers,
  docker: openContainers,
};

function linuxHost({ backend, toolchains }: SandboxConfig, options: SandboxOptions): Host {
  if (process.platform !== "linux") throw new Error(`${backend} runs on Linux only`);
  return surveyHost({ ...options, toolchains });
}

async function openContainers(config: SandboxConfig, { env }: SandboxOptions): Promise<Backend> {
  const { Containers } = await import("./containers.ts");
  return new Containers(config, env);
}

const WATCH_EVERY_MS = 50;

export interface Exit {
  code: number;
  /** The cap at which it was stopped. */
  stopped?: keyof Caps;
}

export interface Confined extends Pick<Launched, "stdin" | "stdout" | "stderr"> {
  exited: Promise<Exit>;
  kill(at?: keyof Caps): void;
}

/** A sandbox that has been seen to work. There is no other way to start a process for a model or an MCP server. */
export class Sandbox {
  readonly config: SandboxConfig;
  readonly backend: Backend;

  private constructor(config: SandboxConfig, backend: Backend) {
    this.config = config;
    this.backend = backend;
  }

  /** Rejects, with the remedy, unless a trial job runs. */
  static async open(config: SandboxConfig, options: SandboxOptions): Promise<Sandbox> {
    const scratch = mkdtempSync(join(tmpdir(), "cordon-trial-"));
    let backend: Backend | undefined;
    try {
      backend = await BACKENDS[config.backend](config, options);
      const sandbox = new Sandbox(config, backend);
      const caps = { ...config.limits, time: 60_000, disk: Infinity };
      const trial = { argv: ["true"], cwd: "/", env: {}, mounts: [], caps, scratch, account: accountFor(scratch) };
      const { code, stderr } = await sandbox.run(trial);
      if (code !== 0) throw new Error(stderr.trim() || `a trial ended with status ${code}`);
      return sandbox;
    } catch (error) {
      const remedy = backend?.remedy(messageOf(error)) ?? installAdvice(config.backend);
      throw new CordonError("sandbox", `There is no usable sandbox: ${messageOf(error).replace(/\.$/, "")}. ${remedy}`);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }

  /** For a process that is talked to. It is stopped at its caps on memory and disk. */
  async start(job: Job): Promise<Confined> {
    if (process.getuid?.() === 0 && !job.account?.uid) throw new CordonError("sandbox", "A job may not run as root.");
    const freeAtStart = freeSpace(job.scratch);
    const launched = await this.backend.launch({ ...job, env: { ...baseEnvironment(job), ...job.env } });
    let stopped: Exit["stopped"];
    const kill = (at?: keyof Caps): void => {
      stopped ??= at;
      launched.kill();
    };
    // Free space also shrinks by others' writes, which should not end a job that has nowhere to write.
    const writes = job.mounts.some((mount) => ("source" in mount ? mount.writable : mount.upper));
    const hasFilledDisk = (): boolean => writes && freeAtStart - freeSpace(job.scratch) > job.caps.disk;
    const watch = setInterval(() => {
      if (launched.exceedsMemory?.()) kill("memory");
      else if (hasFilledDisk()) kill("disk");
    }, WATCH_EVERY_MS).unref();
    const exited = launched.exited.then(
      (code) => ({ code, stopped: stopped ?? (hasFilledDisk() ? "disk" : undefined) }) as Exit,
    );
    return { ...launched, kill, exited: exited.finally(() => clearInterval(watch)) };
  }

  /** Runs a job to its end, under all of its caps. It settles, even when `signal` aborts, only once nothing is left. */
  async run(job: Job, signal?: AbortSignal, input?: string): Promise<Exit & { stdout: string; stderr: string }> {
    signal?.throwIfAborted();
    const { stdin, stdout, stderr, exited, kill } = await this.start({ ...job, readsInput: input !== undefined });
    // A job need not read its input.
    stdin?.on("error", () => undefined).end(input);
    const timer = setTimeout(kill, job.caps.time, "time");
    const stopListening = onAbort(signal, () => kill());
    try {
      const read = (stream: Confined["stdout"]): Promise<string> =>
        collect(stream, job.caps.output, () => kill("output"));
      const [exit, out, err] = await Promise.all([exited, read(stdout), read(stderr)]);
      signal?.throwIfAborted();
      return { ...exit, stdout: out, stderr: err };
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }
}

/**
 * Whom a job runs as when Cordon is root: an id from a range that distributions leave unassigned. It varies with `key`
 * because the kernel counts processes by user, and one run's fork bomb should not starve another.
 */
export function accountFor(key: string): Account | undefined {
  const id = 65_000 + (hash("sha256", key, "buffer").readUInt16BE() % 500);
  return process.getuid?.() === 0 ? { uid: id, gid: id } : undefined;
}

function baseEnvironment({ proxy }: Job): Job["env"] {
  const proxies = { HTTP_PROXY: PROXY_URL, HTTPS_PROXY: PROXY_URL, http_proxy: PROXY_URL, https_proxy: PROXY_URL };
  return {
    HOME,
    USER: "sandbox",
    LANG: "C.UTF-8",
    TERM: "dumb",
    ...(proxy && { ...proxies, NODE_USE_ENV_PROXY: "1" }),
  };
}

/** An empty file takes no block, so each counts as one. */
export function freeSpace(path: string): number {
  const { bfree = NaN, bsize = 0, ffree = 0, files = 0 } = attempt(() => statfsSync(path)) ?? {};
  return bfree * bsize - (files - ffree) * 4096;
}

function installAdvice(backend: BackendName): string {
  if (process.platform === "win32") return "Run Cordon in WSL 2.";
  if (backend === "podman" || backend === "docker") return `Install ${backend}, or choose another sandbox.backend.`;
  if (process.platform !== "linux") return "Set sandbox.backend to podman or docker, with a sandbox.image.";
  if (backend === "gvisor") return "It needs both runsc and bubblewrap: `sudo apt install runsc bubblewrap`.";
  return "Install it: `sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`.";
}
