/** A server that Cordon starts: only the code that was locked, and only in a sandbox of its own. */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import type { Pins } from "../../../config/lock.ts";
import type { McpServerConfig } from "../../../config/mcp.ts";

import { attempt, CordonError } from "../../../core/errors.ts";
import { isInside } from "../../../core/paths.ts";
import type { Bind, Job } from "../../../sandbox/backend.ts";
import type { Passage } from "../../../sandbox/egress.ts";
import { Hidden } from "../../../workspace/hidden.ts";
import type { ServerServices } from "../services.ts";
import { Code, realPathOf } from "./code.ts";
import { layOut } from "./layout.ts";
import { accountOf, checkLinks, checkShowable } from "./mounts.ts";
import { integrityOf, requireLocked } from "./pins.ts";
import { ServerProcess } from "./process.ts";
import { type IsSecret, survey } from "./tree.ts";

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
    return (await this.#examineCode()).pins;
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
    const { code, pins, secret } = await this.#examineCode();
    requireLocked(locked, pins);
    const argv = await Promise.all(code.argv.map((word) => (typeof word === "string" ? word : secrets.reveal(word))));
    const { shown, guarded, hidden } = await this.#view(code);
    const account = accountOf(`${loaded.lockPath} ${this.#name}`, shown);
    if (this.#isClosed) throw new Error("Cordon is closing.");

    const scratch = fs.mkdtempSync(join(tmpdir(), "cordon-mcp-"));
    let passage: Passage | undefined;
    const cleanUp = async (): Promise<void> => {
      await passage?.close();
      fs.rmSync(scratch, { recursive: true, force: true });
    };
    try {
      const blank = makeBlanks(scratch);
      const masked = new Map(
        [...secret, ...hidden].map((path) => [path, isDirectory(path) ? blank.directory : blank.file]),
      );
      const mounts = layOut({ shown, guarded, masked });
      const cwd = loaded.directory;
      const hasCwd = mounts.some(({ target }) => isInside(target, cwd) || isInside(cwd, target));
      if (!hasCwd) mounts.push({ source: blank.directory, target: cwd });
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

  async #examineCode(): Promise<{ code: Code; pins: Pins; secret: string[] }> {
    const { loaded, searchPath } = this.#services;
    const code = new Code(this.#config, loaded.directory, searchPath);
    const [hidden, base] = [this.#hiddenPaths(), realPathOf(loaded.directory)];
    const pins: Pins = {};
    const secret: string[] = [];
    for (const { path, version, isInstalled } of code.units()) {
      checkShowable(path, hidden);
      if (isInside(path, base)) {
        throw new CordonError(
          "config",
          `its code cannot be all of ${path}, which holds the lock. Name less in \`code\`.`,
        );
      }
      const tree = await survey(path, isInstalled ? (each) => hidden.includes(each) : this.#secretsIn(path));
      pins[relative(base, path)] = { version, integrity: await integrityOf(path, tree) };
      secret.push(...tree.secret);
    }
    return { code, pins, secret };
  }

  /** What it is shown, what of that it may not change, and what in its mounts it may not see. */
  async #view(code: Code): Promise<{ shown: Bind[]; guarded: string[]; hidden: string[] }> {
    const { loaded, hiddenPaths } = this.#services;
    const mounts = this.#config.mounts.map(({ path, writable }) => ({ path, writable, source: realPathOf(path) }));
    const own = code.units().map(({ path }) => path);
    const authority = this.#services.ownFiles();
    const everyWritable = realPaths(
      Object.values(loaded.config.mcp).flatMap(({ mounts }) => mounts.flatMap((m) => (m.writable ? m.path : []))),
    );
    for (const path of [...mounts.map(({ path }) => path), ...authority, ...hiddenPaths(), ...code.linking])
      checkLinks(path, everyWritable);

    const guarded = [...realPaths(authority), ...code.searched];
    const secretPaths = this.#hiddenPaths();
    const hidden = [...secretPaths];
    for (const { source, writable } of mounts) {
      checkShowable(source, secretPaths);
      if (writable && (guarded.includes(source) || own.some((path) => isInside(path, source)))) {
        const why = "the server could change its own code or configuration there";
        throw new CordonError("config", `${source} cannot be writable: ${why}. Keep those apart from its data.`);
      }
      const { secret } = await survey(source, this.#secretsIn(source));
      hidden.push(...secret.filter((path) => !own.some((unit) => isInside(unit, path))));
    }

    const readOnly = [...own, ...code.linking].map((path) => ({ source: realPathOf(path), target: path }));
    const real = [...mounts.map(({ source, writable }) => ({ source, target: source, writable })), ...readOnly];
    // A path that leads through a link works as it was written too, unless the link itself can be seen.
    const aliases = [
      ...mounts.map(({ path, source, writable }) => ({ source, target: path, writable })),
      ...this.#config.code.map((path) => ({ source: realPathOf(path), target: path })),
    ].filter((alias, _, all) => {
      const isAbove = ({ target }: Bind): boolean => target !== alias.target && isInside(target, alias.target);
      return alias.source !== alias.target && ![...real, ...all].some(isAbove);
    });
    return { shown: [...aliases, ...real], guarded: [...guarded, ...own], hidden };
  }

  #hiddenPaths(): string[] {
    return realPaths(this.#services.hiddenPaths());
  }

  /** What `fs.read` would not show, were `root` the workspace; and in the workspace, what it does not show. */
  #secretsIn(root: string): IsSecret {
    const { loaded, cwd, hiddenPaths } = this.#services;
    const { path: given = cwd, hide } = loaded.config.workspace;
    const workspace = realPathOf(given);
    const [here, there] = [root, workspace].map((base) => new Hidden(base, [hide], hiddenPaths())) as [Hidden, Hidden];
    return (path, isDirectory) =>
      here.hasEntry(relative(root, path), isDirectory) ||
      (isInside(workspace, path) && there.hasEntry(relative(workspace, path), isDirectory));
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

function makeBlanks(scratch: string): { file: string; directory: string } {
  const [file, directory] = [join(scratch, "blank-file"), join(scratch, "blank-directory")];
  fs.writeFileSync(file, "");
  fs.mkdirSync(directory);
  fs.chmodSync(file, 0o444);
  fs.chmodSync(directory, 0o555);
  return { file, directory };
}

function realPaths(paths: readonly string[]): string[] {
  return paths.filter((path) => fs.existsSync(path)).map((path) => fs.realpathSync(path));
}

function isDirectory(path: string): boolean {
  return attempt(() => fs.statSync(path).isDirectory()) ?? false;
}
