/** From a server's command to what really runs, and the files that make up its code. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { resolvePath } from "../../../config/load.ts";
import type { McpServerConfig } from "../../../config/mcp.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import { isInside } from "../../../core/paths.ts";
import { type Word, withoutLauncher } from "./launchers.ts";
import { dependenciesOf, type Installed, manifestOf, packageAround, upwardsFrom } from "./packages.ts";

/** These are the sandbox's own, and are not pinned: an update of the system would otherwise stop every server. */
const INTERPRETER = /^(node|bun|deno|python[\d.]*|ruby|php|perl|java|env|(ba|da|z)?sh)$/;
export const SCRIPT = /\.([cm]?[jt]s|py|rb|php|pl|jar|sh)$/;
const JAVASCRIPT = /\.[cm]?[jt]s$/;

export interface Unit {
  /** The real path of a file or a directory. */
  path: string;
  version?: string;
  /** A package manager put it there, so a `cacert.pem` in it is no secret of the operator's. */
  isInstalled?: boolean;
}

export class Code {
  readonly argv: Word[];
  /** Directories in which a new file would be loaded as code. */
  readonly searched = new Set<string>();
  /** Directories that must be shown whole, because packages are reached through links in them. */
  readonly linking = new Set<string>();
  readonly #units = new Map<string, Unit>();
  readonly #directory: string;

  constructor(
    { command = [], code }: Pick<McpServerConfig, "command" | "code">,
    directory: string,
    searchPath: string,
  ) {
    this.#directory = realpathSync(directory);
    const [given, ...args] = withoutLauncher(command, this.#directory) as [string, ...Word[]];
    const program = this.#program(given, searchPath);
    const isInterpreted = INTERPRETER.test(basename(program));
    const asScript = (word: Word, i: number): Word => {
      if (typeof word !== "string") return word;
      const path = resolvePath(directory, word);
      if (isFile(path) && (SCRIPT.test(path) || (isInterpreted && i === 0))) return this.#add(path);
      return word.startsWith("~/") ? path : word;
    };
    this.argv = [program, ...args.map(asScript)];
    if (isInterpreted && args.includes("-m")) this.searched.add(this.#directory);
    for (const path of code) this.#add(path);
    const [script] = args;
    if (isInterpreted && typeof script === "string" && SCRIPT.test(script) && !script.startsWith("-")) {
      realPathOf(resolvePath(directory, script));
    }
  }

  /** No one of them lies in another. */
  units(): Unit[] {
    const isOutermost = ({ path }: Unit): boolean =>
      !upwardsFrom(dirname(path)).some((above) => this.#units.has(above));
    return [...this.#units.values()].filter(isOutermost);
  }

  #program(given: string, searchPath: string): string {
    if (INTERPRETER.test(given)) return given;
    const places = searchPath.split(delimiter).filter(isAbsolute);
    const path = given.includes("/")
      ? resolvePath(this.#directory, given)
      : places.map((place) => join(place, given)).find(isFile);
    if (!path) {
      const hint = /\s/.test(given)
        ? "Give each word of the command as an item of its own."
        : "Install it, or give its path.";
      throw new CordonError("config", `there is no program "${given}" on PATH. ${hint}`);
    }
    // Python finds its virtual environment from the path that it was started by, which is a link out of it.
    const environment = dirname(realPathOf(dirname(path)));
    if (existsSync(join(environment, "pyvenv.cfg"))) {
      this.#units.set(environment, { path: environment, isInstalled: true });
      return join(realPathOf(dirname(path)), basename(path));
    }
    return this.#add(path);
  }

  /** Takes a file or a directory for code, with whatever belongs to it. Gives its real path. */
  #add(given: string): string {
    const path = realPathOf(given);
    const installed = packageAround(path);
    if (installed) {
      for (const each of [installed, ...dependenciesOf(installed.path)]) this.#addPackage(each);
      return path;
    }
    this.#units.set(path, { path });
    if (path.endsWith(".py")) this.searched.add(dirname(path));
    const candidates = JAVASCRIPT.test(path) ? upwardsFrom(dirname(path)) : [path];
    const root = candidates.find(manifestOf);
    if (!root) return path;
    // A script's neighbours are its modules only in a project of its own.
    const isOwnProject = ![this.#directory, homedir()].some((other) => isInside(root, other));
    const parts = [join(root, "package.json"), ...(isOwnProject && root !== path ? [dirname(path)] : [])];
    for (const part of parts) this.#units.set(part, { path: part });
    for (const each of dependenciesOf(root)) this.#addPackage(each);
    return path;
  }

  #addPackage({ store, path, isLinked }: Installed): void {
    this.#units.set(path, { path, version: manifestOf(path)?.version, isInstalled: packageAround(path) !== undefined });
    this.searched.add(store);
    if (isLinked) this.linking.add(store);
  }
}

function isFile(path: string): boolean {
  return attempt(() => statSync(path).isFile()) ?? false;
}

export function realPathOf(path: string): string {
  if (!existsSync(path)) throw new CordonError("config", `${path} does not exist.`);
  return realpathSync(path);
}
