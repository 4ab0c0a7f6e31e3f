import { readFileSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { resolvePath } from "../../../config/load.ts";
import type { PackEntry } from "../../../config/packs/entry.ts";
import { type PackFiles, readPackFolder } from "../../../config/packs/files.ts";
import { MIB } from "../../../config/text-file.ts";
import { httpUrl } from "../../../config/values.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import { visible } from "../../../core/printable.ts";
import type { Project } from "../../project.ts";
import { builtinPack } from "./builtin.ts";
import { download } from "./download.ts";
import { gitPack } from "./git.ts";
import { npmPack } from "./npm.ts";
import { MAX_ARCHIVE_BYTES, unpack } from "./tarball.ts";

const REMOTE = /^(builtin:|npm:|git\+|[a-z]+:\/\/)/i;

/** A path starts at the configuration. */
export async function fetchPack(
  { source, registry }: Pick<PackEntry, "source" | "registry">,
  project: Project,
): Promise<PackFiles> {
  const [prefix = ""] = REMOTE.exec(source) ?? [];
  const rest = source.slice(prefix.length);
  if (prefix === "") return localPack(resolvePath(project.loaded.directory, source));
  if (prefix === "builtin:") return builtinPack(rest);
  if (prefix === "npm:") return npmPack(rest, project.net, registry);
  const url = prefix === "git+" ? rest : source;
  // The source is written to cordon.yaml, so it may hold no credential.
  const fault = prefix === "git+" && !/^https?:/.test(url) ? undefined : httpUrl.safeParse(url).error?.issues[0];
  if (fault) throw new CordonError("usage", `The source ${fault.message.replace(/\. .*/, ".")}`);
  return prefix === "git+" ? gitPack(url, project) : unpack(await download(project.net, url, url), url);
}

/** What was typed in `cwd`, as the configuration in `directory` has to say it. */
export function sourceFrom(typed: string, cwd: string, directory: string): string {
  if (REMOTE.test(typed) || isAbsolute(typed) || typed.startsWith("~/")) return typed;
  const way = relative(directory, resolve(cwd, typed));
  return way.startsWith("../") ? way : `./${way}`;
}

async function localPack(path: string): Promise<PackFiles> {
  const stats = attempt(() => statSync(path));
  if (stats?.isDirectory()) return readPackFolder(path);
  if (stats?.isFile() && stats.size <= MAX_ARCHIVE_BYTES) return unpack(readFileSync(path), path);
  const why = stats
    ? `is neither a folder nor a tarball of at most ${MAX_ARCHIVE_BYTES / MIB} MiB.`
    : "does not exist. A source is a folder, a tarball, git+URL#COMMIT, npm:NAME@VERSION or builtin:NAME.";
  throw new CordonError("usage", visible(`${path} ${why}`));
}
