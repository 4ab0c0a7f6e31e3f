import { lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { attempt } from "../core/errors.ts";
import { digestOf } from "../core/json.ts";
import { realOrSame, Tree } from "../workspace/tree.ts";
import { type Environment, viewsDirectory } from "./environment.ts";

const VIEW = /^(run|doctor)_[\da-f]{20}$/;

/**
 * Where one home keeps its staged views. No other home keeps any there, so whatever is there and belongs to none of
 * its runs is an orphan. In a directory that could be shared, each home has one of its own, and so has each copy.
 */
export class Views {
  readonly directory: string;
  readonly #beside: string;
  readonly #name: string;

  constructor(home: string, homeId: string, env: Environment) {
    const root = viewsDirectory(home, env);
    const mayBeShared = env.CORDON_VIEWS || attempt(() => lstatSync(root).isSymbolicLink());
    this.#beside = viewsDirectory(home, {});
    this.#name = `home_${Buffer.from(digestOf([homeId, realOrSame(home)]), "base64url").toString("hex", 0, 10)}`;
    this.directory = mayBeShared ? join(realOrSame(root), this.#name) : root;
  }

  /** Whether a directory that a run recorded is this home's, and not that of the home which this one is a copy of. */
  owns(directory: string): boolean {
    return basename(directory) === this.#name || realOrSame(directory) === realOrSame(this.#beside);
  }

  list(): string[] {
    return (attempt(() => readdirSync(this.directory)) ?? []).filter((name) => VIEW.test(name));
  }
}

/** Follows no link. Another process may be removing the same view, so what counts is that it is gone. */
export async function removeView(directory: string, name: string): Promise<void> {
  // This does not block. What it cannot remove, such as a directory that a sandbox has locked, is left for the tree.
  await rm(join(realOrSame(directory), name), { recursive: true }).catch(() => undefined);
  const tree = new Tree(realOrSame(directory));
  for (let tries = 1; tree.stat(name); tries++) {
    try {
      tree.remove(name);
    } catch (error) {
      if (tries >= 5 && tree.stat(name)) throw error;
    }
  }
}
