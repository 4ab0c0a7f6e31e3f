/** What the operator asks a server to be shown, checked against the disk. */
import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { attempt, CordonError } from "../../../core/errors.ts";
import { isInside } from "../../../core/paths.ts";
import { type Account, type Bind, OWN_DIRECTORY } from "../../../sandbox/backend.ts";
import { blank } from "../../../sandbox/furnish.ts";
import { accountFor } from "../../../sandbox/sandbox.ts";
import { upwardsFrom } from "./packages.ts";

const SYSTEM = ["/proc", "/sys", "/dev", OWN_DIRECTORY];

const refusal = (message: string): CordonError => new CordonError("config", message);

/** Throws unless the real path `path` is something that a sandbox may be shown. */
export function checkShowable(path: string, hidden: readonly string[]): void {
  if (hidden.some((other) => isInside(other, path))) {
    throw refusal(`${path} is Cordon's own or holds a secret, and no sandbox may see it.`);
  }
  // Other sandboxes keep their pipes and proxies in the directory for temporary files.
  if (
    SYSTEM.some((other) => isInside(other, path) || isInside(path, other)) ||
    isInside(path, realpathSync(tmpdir()))
  ) {
    throw refusal(`${path} cannot be mounted, since other processes can be reached through it. Mount less.`);
  }
}

/** Throws if a server could lead `path` elsewhere by replacing a link, which no mount can prevent. */
export function checkLinks(path: string, writable: readonly string[]): void {
  const link = linksOnTheWay(path).find((each) => writable.some((mount) => isInside(mount, each)));
  if (link) throw refusal(`${link} is a link in a writable mount, where a server could replace it. Use the real path.`);
}

export function linksOnTheWay(path: string): string[] {
  const isLink = (step: string): boolean =>
    attempt(() => realpathSync(step) && lstatSync(step).isSymbolicLink()) || false;
  return upwardsFrom(path)
    .filter(isLink)
    .map((step) => join(realpathSync(dirname(step)), basename(step)))
    .flatMap((link) => [link, ...linksOnTheWay(resolve(dirname(link), readlinkSync(link)))]);
}

/** Of those that exist. */
export function realPaths(paths: readonly string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
}

/** For each path, the blank that covers it. */
export function coversFor(paths: readonly string[], scratch: string): Map<string, string> {
  const isDirectory = (path: string): boolean => attempt(() => statSync(path).isDirectory()) ?? false;
  return new Map(paths.map((path) => [path, blank(scratch, isDirectory(path))]));
}

/** Whom a server runs as when Cordon is root. Throws, with the remedy, if that account could not use what it is shown. */
export function accountOf(name: string, shown: readonly Bind[]): Account | undefined {
  const nobody = accountFor(name);
  if (!nobody) return undefined;
  const owner = shown
    .filter(({ writable }) => writable)
    .map(({ source }) => statSync(source))
    .find(({ uid }) => uid !== 0);
  const account = owner ? { uid: owner.uid, gid: owner.gid || nobody.gid } : nobody;

  for (const { source, writable } of shown) {
    const stats = statSync(source);
    const granted = stats.mode >> (stats.uid === account.uid ? 6 : stats.gid === account.gid ? 3 : 0);
    const needed = 0o4 | (writable ? 0o2 : 0) | (stats.isDirectory() ? 0o1 : 0);
    if ((granted & needed) === needed) continue;
    const remedy = writable
      ? `Give it to an ordinary user: \`chown -R ${owner?.uid ?? "USER"} ${source}\`.`
      : `Let others read it: \`chmod -R o+rX ${source}\`.`;
    throw refusal(
      `Cordon is root and a server never is. As user ${account.uid} it cannot ${writable ? "write to" : "read"} ${source}. ` +
        `${remedy} Or run Cordon as an ordinary user.`,
    );
  }
  return account;
}
