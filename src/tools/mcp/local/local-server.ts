/** A server that Cordon starts: only the code that was locked, and only in a sandbox of its own. */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Pins } from "../../../config/lock.ts";
import type { McpServerConfig } from "../../../config/mcp.ts";
import { attempt } from "../../../core/errors.ts";
import { isInside } from "../../../core/paths.ts";
import type { Job } from "../../../sandbox/backend.ts";
import type { Passage } from "../../../sandbox/egress.ts";
import { blank } from "../../../sandbox/furnish.ts";
import type { ServerServices } from "../services.ts";
import { examineCode, exposureOf } from "./exposure.ts";
import { layOut } from "./layout.ts";
import { accountOf, coversFor } from "./mounts.ts";
import { requireLocked } from "./pins.ts";
import { ServerProcess } from "./process.ts";

export class LocalServer {
  readonly #name: string;
  readonly #config: McpServerConfig;
  readonly #services: ServerServices;
  readonly #lives = new Set<Promise<ServerProcess>>();
  #isClosed = false;

  constructor(name: string, config: McpServerConfig, services: ServerServices) {
    this.#name = name;
    this.#config = config;
    this.#services = services;
  }

  async pins(): Promise<Pins> {
    return (await examineCode(this.#config, this.#services)).pins;
  }

  start(locked: Pins | undefined): Promise<ServerProcess> {
    const life = this.#start(locked);
    this.#lives.add(life);
    void Promise.allSettled([life.then(({ ended }) => ended)]).then(() => this.#lives.delete(life));
    return life;
  }

  /** Resolves once none of its processes is left. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#lives].map(async (life) => (await life).stop()));
  }

  async #start(locked: Pins | undefined): Promise<ServerProcess> {
    const { secrets, egress, loaded } = this.#services;
    const sandbox = await this.#services.sandbox();
    const env = await secrets.headers(this.#config.env);
    const { code, pins, secret } = await examineCode(this.#config, this.#services);
    requireLocked(locked, pins);
    const argv = await Promise.all(code.argv.map((word) => (typeof word === "string" ? word : secrets.reveal(word))));
    const { shown, guarded, hidden } = await exposureOf(code, this.#config, this.#services);
    const account = accountOf(`${loaded.lockPath} ${this.#name}`, shown);
    if (this.#isClosed) throw new Error("Cordon is closing.");

    const scratch = fs.mkdtempSync(join(tmpdir(), "cordon-mcp-"));
    let passage: Passage | undefined;
    const cleanUp = async (): Promise<void> => {
      await passage?.close();
      fs.rmSync(scratch, { recursive: true, force: true });
    };
    try {
      const masked = coversFor([...secret, ...hidden], scratch);
      const mounts = layOut({ shown, guarded, masked });
      const cwd = loaded.directory;
      const hasCwd = mounts.some(({ target }) => isInside(target, cwd) || isInside(cwd, target));
      if (!hasCwd) mounts.push({ source: blank(scratch, true), target: cwd });
      // The watch on the disk counts what anyone writes, which over a server's long life says nothing.
      const caps = { ...sandbox.config.limits, disk: Infinity };
      const job: Job = { argv, cwd, env, mounts, caps, account, scratch, readsInput: true };
      if (this.#config.network.length > 0) passage = await egress.open(job, this.#config.network);
      const isMounted = (path: string): boolean => shown.some(({ source }) => isInside(source, path));
      const isIntact = unchanged([...guarded, ...masked.keys(), ...this.#services.hiddenPaths()].filter(isMounted));
      const around = { redactor: secrets.redactor, refused: () => passage?.refused() ?? [], isIntact, cleanUp };
      return new ServerProcess(await sandbox.start(passage?.job ?? job), around);
    } catch (error) {
      await cleanUp();
      throw error;
    }
  }
}

/** A mount covers a file, not a name. When an editor saves by replacing the file, the new one lies bare. */
function unchanged(paths: readonly string[]): () => boolean {
  const identities = (): string =>
    paths
      .map((path) => attempt(() => fs.lstatSync(path, { bigint: true })))
      .map((stats) => `${stats?.ino} ${stats?.birthtimeNs}`)
      .join();
  const atStart = identities();
  return () => identities() === atStart;
}
