/** The files that a sandbox is given besides a job's own mounts. */
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../core/errors.ts";
import { isInside } from "../core/paths.ts";
import { type Account, type Bind, HOME, type Job } from "./backend.ts";
import { type Host, masksFor } from "./host.ts";

/** Whom a job runs as on the host. */
export function ownerOf({ account }: Job): Account {
  return account ?? { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

/** Many programs look their user or `localhost` up. They find these, and nothing about this machine. */
export function identityFiles(scratch: string, { uid, gid }: Account): Bind[] {
  return Object.entries({
    passwd: `sandbox:x:${uid}:${gid}::${HOME}:/bin/sh\n`,
    group: `sandbox:x:${gid}:\n`,
    hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
  }).map(([name, content]) => ({ source: publicFile(scratch, name, content), target: `/etc/${name}` }));
}

/** Something empty over each secret. They are looked for anew, because a user may log in to a registry at any time. */
export function masks({ paths, secret }: Host, { scratch, mounts }: Job): Bind[] {
  return masksFor(paths, secret)
    .filter(({ path }) => !mounts.some(({ target }) => isInside(target, path)))
    .map(({ path, isDirectory }) => ({ source: blank(scratch, isDirectory), target: path }));
}

/** An empty file or directory, to mount over one that must not be seen. */
export function blank(scratch: string, isDirectory: boolean): string {
  return isDirectory ? emptyDirectory(scratch, "nothing") : publicFile(scratch, "empty", "");
}

export function hasHome({ mounts }: Job): boolean {
  return mounts.some(({ target }) => target === HOME);
}

/** For each of the directories that are kept in memory. */
export function temporarySize({ caps }: Job): number {
  return Math.floor(caps.memory / 4);
}

export function bindsOf({ mounts }: Job): Bind[] {
  return mounts.map((mount) => {
    if ("source" in mount) return mount;
    throw new Error("This sandbox cannot mount an overlay.");
  });
}

export function publicFile(scratch: string, name: string, content: string): string {
  const path = join(scratch, name);
  if (attempt(() => readFileSync(path, "utf8")) !== content) {
    writeFileSync(path, content);
    chmodSync(path, 0o644);
  }
  return path;
}

export function emptyDirectory(scratch: string, name: string): string {
  const path = join(scratch, name);
  if (mkdirSync(path, { recursive: true })) chmodSync(path, 0o755);
  return path;
}
