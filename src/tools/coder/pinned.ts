/** A coder's program, held to what `cordon lock` found, as a local MCP server's code is. */
import { relative } from "node:path";
import type { CoderConfig } from "../../config/coders.ts";
import type { Pins } from "../../config/lock.ts";
import type { ModelConfig } from "../../config/schema.ts";
import { realOrSame } from "../../workspace/tree.ts";
import { Digests } from "../mcp/local/digests.ts";
import { integrityOf, requireLocked } from "../mcp/local/pins.ts";
import type { ServerServices } from "../mcp/services.ts";
import type { Program } from "./program.ts";

export class PinnedCoder {
  readonly name: string;
  readonly entry: CoderConfig;
  readonly model: ModelConfig;
  readonly locked: Pins | undefined;
  readonly #services: ServerServices;
  /** The program is checked before every call, and is read only for the first. */
  readonly #digests = new Digests();

  constructor(name: string, entry: CoderConfig, services: ServerServices) {
    const { config, lock } = services.loaded;
    this.name = name;
    this.entry = entry;
    this.model = config.models[entry.model] as ModelConfig;
    this.locked = lock.coders && Object.hasOwn(lock.coders, name) ? lock.coders[name]?.code : undefined;
    this.#services = services;
  }

  async pin(): Promise<Pins> {
    return this.#pinsOf(await this.#find());
  }

  /** Rejects unless it is as it was locked. One with nothing to pin needs no lock. `root` is the run's workspace. */
  async verified(root?: string): Promise<Program> {
    const program = await this.#find(root);
    if (this.locked || program.code.length > 0) requireLocked(this.locked, await this.#pinsOf(program));
    return program;
  }

  async #find(given?: string): Promise<Program> {
    const { loaded, cwd, searchPath, hiddenPaths } = this.#services;
    const [{ launchOf }, { findProgram }] = await Promise.all([import("./presets.ts"), import("./program.ts")]);
    const { argv } = launchOf(this.entry, this.model);
    if (loaded.config.sandbox.image) return { argv, code: [], mounts: () => [] };
    const root = given ?? realOrSame(loaded.config.workspace.path ?? cwd);
    return findProgram(argv, this.entry.code, { root, hidden: hiddenPaths(), searchPath });
  }

  async #pinsOf({ code }: Program): Promise<Pins> {
    const [base, pins]: [string, Pins] = [realOrSame(this.#services.loaded.directory), {}];
    for (const { path, version, files } of code) {
      pins[relative(base, path)] = { version, integrity: await integrityOf(path, files, this.#digests) };
    }
    return pins;
  }
}
