/** Files in a folder. It is compared with how it was last seen, so a change made while no server ran is found like any other. */
import ignore from "ignore";
import type { Trigger } from "../../../config/triggers.ts";
import type { Arrival } from "../../../core/delivery.ts";
import { attempt } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";
import { pacer } from "../../../core/pace.ts";
import { child, lineage } from "../../../core/paths.ts";
import { shownIn } from "../../../tools/knowledge/collection.ts";
import { realOrSame, Tree } from "../../../workspace/tree.ts";
import { View } from "../../../workspace/view.ts";
import type { Project } from "../../project.ts";
import { rest } from "../../rest.ts";
import type { Watcher } from "../watch.ts";

const POLL_MS = 2000;
const MAX_FILES = 10_000;
const MAX_ENTRIES = 100_000;

/** By path: a file's size and the time of its last change. */
type Listing = Map<string, string>;

interface Scan {
  files: Listing;
  /** Whether the scan would have found this file. One that has become hidden or unreadable has not been deleted. */
  covers(path: string): boolean;
}

export async function files(trigger: Trigger, project: Project): Promise<Watcher<[string, string][]>> {
  let last = await scan(trigger, project);
  return {
    async look(place, room, signal) {
      if (!place) return { place: [...last.files], arrivals: [] };
      const known = new Map(place);
      const before = last;
      const now = await scan(trigger, project, signal);
      last = now;
      const arrivals: Arrival[] = [];
      for (const path of [...new Set([...known.keys(), ...now.files.keys()])].sort()) {
        const [was, is] = [known.get(path), now.files.get(path)];
        // A file that is still being written is left until two looks agree.
        if (is === was || is !== before.files.get(path) || !now.covers(path)) continue;
        const change = !was ? "created" : is ? "changed" : "deleted";
        if (is) known.set(path, is);
        else known.delete(path);
        if (arrivals.push({ key: newId("change"), payload: { path, change } }) >= room) break;
      }
      return arrivals.length > 0 ? { place: [...known], arrivals } : undefined;
    },
    rest: (_place, signal) => rest(trigger.poll ?? POLL_MS, signal),
  };
}

async function scan({ files: folder = "", match }: Trigger, project: Project, signal?: AbortSignal): Promise<Scan> {
  const [tree, pace] = [new Tree(realOrSame(folder)), pacer(signal)];
  const view = View.plain(project.config.workspace.path ?? project.options.cwd, project.hide());
  const isShown = shownIn(tree.root, { hide: [] }, { hidden: project.hiddenPaths(), view });
  const wanted = ignore({ allowRelativePaths: true }).add(match ?? "*");
  const found = new Map<string, string>();
  const unread = new Set<string>();
  const directories = [""];
  let seen = 0;
  for (const directory of directories) {
    const entries = attempt(() => tree.list(directory));
    if (!entries && directory === "") throw new Error(`${folder} is not a folder that can be read.`);
    if (!entries) unread.add(directory);
    for (const [name, kind] of entries ?? []) {
      if (++seen > MAX_ENTRIES || found.size > MAX_FILES) {
        throw new Error(`${folder} has more than ${MAX_FILES} files to watch, or ${MAX_ENTRIES} in all. Watch less.`);
      }
      await pace();
      const path = child(directory, name);
      if (!isShown(path, kind === "directory")) continue;
      if (kind === "directory") directories.push(path);
      const stats = kind === "file" && wanted.ignores(path) ? tree.stat(path) : undefined;
      if (stats) found.set(path, `${stats.size} ${stats.mtimeMs}`);
    }
  }
  const covers = (path: string): boolean => lineage(path).every((at) => !unread.has(at) && isShown(at, at !== path));
  return { files: found, covers };
}
