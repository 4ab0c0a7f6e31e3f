/** A skill that the configuration names. It is the operator's own text for as long as it is as the lock has it. */
import { z } from "zod";
import type { LoadedConfig } from "../../config/load.ts";
import type { LockedSkill } from "../../config/lock.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import { digestOf } from "../../core/json.ts";
import { shorten, visible } from "../../core/printable.ts";
import type { Tool } from "../../gate/tool.ts";
import { View } from "../../workspace/view.ts";
import { viewTool } from "../fs/view-tool.ts";
import { keepCopy } from "./copies.ts";
import { differences, digestsOf, type Files, FolderReader } from "./folder.ts";
import { descriptionOf } from "./format.ts";
import { pageOf, skillFile } from "./page.ts";

export const INSTRUCTIONS =
  "Each skill tool holds instructions for one kind of task. When your task is of that kind, call it first.";

export class PinnedSkill {
  readonly name: string;
  readonly folder: string;
  readonly locked: LockedSkill | undefined;
  readonly #hidden: () => readonly string[];

  constructor(name: string, { config, lock: { skills = {} } }: LoadedConfig, hidden: () => readonly string[]) {
    this.name = name;
    this.folder = config.skills[name] as string;
    this.locked = Object.hasOwn(skills, name) ? skills[name] : undefined;
    this.#hidden = hidden;
  }

  /** Its entry in the lock, as it is now. */
  async pin(): Promise<LockedSkill> {
    const files = this.#read();
    const description = await descriptionOf(files).catch((error: unknown) => Promise.reject(this.#unusable(error)));
    return { description, files: digestsOf(files) };
  }

  /** Throws, in words for the operator, unless it is as it was locked. */
  verified(): Files {
    if (!this.locked) throw new CordonError("config", "It is not locked. Run `cordon lock`.");
    const files = this.#read();
    const changes = visible(shorten(differences(this.locked.files, digestsOf(files)).join(", "), 200));
    if (!changes) return files;
    throw new CordonError(
      "config",
      `It has changed since it was locked (${changes}). Review that, then run \`cordon lock\`.`,
    );
  }

  tool(view: View): Tool {
    const { name, locked } = this;
    return viewTool(view, {
      name: `skill.${name}`,
      description: locked?.description ?? "",
      instructions: INSTRUCTIONS,
      identity: digestOf(locked ?? null),
      input: z.strictObject({ file: skillFile }),
      effect: "read",
      returns: [],
      prepare: async () => void this.verified(),
      run: ({ file }) => {
        // An error from here has no label, so it may not so much as name a file that is not pinned.
        const files = attempt(() => this.verified());
        if (!files) throw new Error("The skill has changed since it was locked.");
        return pageOf(files, file, () => keepCopy(view, name, locked, name, files));
      },
    });
  }

  #read(): Files {
    try {
      return new FolderReader(View.plain(this.folder, { lists: [], paths: this.#hidden() })).read("");
    } catch (error) {
      throw this.#unusable(error);
    }
  }

  #unusable(error: unknown): CordonError {
    return new CordonError("config", visible(`The skill in ${this.folder} cannot be used. ${messageOf(error)}`));
  }
}
