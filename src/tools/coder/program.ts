/** Where a coder's program is, and what of this machine its sandbox must be shown for it to run. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { CordonError } from "../../core/errors.ts";
import { isInside } from "../../core/paths.ts";
import type { Bind } from "../../sandbox/backend.ts";
import { emptyDirectory, publicFile } from "../../sandbox/furnish.ts";
import { Hidden } from "../../workspace/hidden.ts";
import { realOrSame } from "../../workspace/tree.ts";
import { Code, SCRIPT, type Unit } from "../mcp/local/code.ts";
import { layOut } from "../mcp/local/layout.ts";
import { checkShowable, linksOnTheWay } from "../mcp/local/mounts.ts";
import { survey, type Tree } from "../mcp/local/tree.ts";

export interface Program {
  argv: readonly string[];
  /** What of this machine it runs. That leaves out the workspace, an image and an interpreter. */
  code: readonly (Unit & { tree: Tree })[];
  /** All of them read-only. */
  mounts(scratch: string): Bind[];
}

export async function findProgram(
  argv: readonly string[],
  more: readonly string[],
  { root, hidden: named, searchPath }: { root: string; hidden: readonly string[]; searchPath: string },
): Promise<Program> {
  const [given, ...args] = argv as [string, ...string[]];
  // Whoever wrote the workspace could point a link in it at any file. So it is seen only through the view.
  const isOutside = (path: string): boolean =>
    ![path, realOrSame(path), ...linksOnTheWay(path)].some((step) => isInside(root, step));
  const isInView = isAbsolute(given) && !isOutside(given);
  const places = searchPath.split(delimiter).filter((place) => isOutside(join(place, given)));
  const code = new Code(
    { command: [isInView ? "sh" : given], code: [...args.filter(isScript), ...more].filter(isOutside) },
    root,
    places.join(delimiter),
  );

  const hidden = named.filter(existsSync).map((path) => realpathSync(path));
  const units = code.units().filter(({ path }) => !isInside(root, path));
  const surveyed: Program["code"][number][] = [];
  for (const { path, version, isInstalled } of units) {
    checkShowable(path, hidden);
    if (isInside(path, root)) throw new CordonError("config", `${path} holds the workspace. Name less in \`code\`.`);
    const names = new Hidden(path, [], hidden);
    const isSecret = (each: string, isDirectory: boolean): boolean =>
      isInstalled ? hidden.includes(each) : names.hasEntry(relative(path, each), isDirectory);
    surveyed.push({ path, version, tree: await survey(path, isSecret) });
  }
  const secret = surveyed.flatMap(({ tree }) => tree.secret);

  const paths = [...units.map(({ path }) => path), ...[...code.linking].filter(isOutside)];
  const shown = paths.map((path) => ({ source: realpathSync(path), target: path }));
  return {
    argv: [
      isInView ? realOrSame(given) : (code.argv[0] as string),
      ...args.map((word) => (isScript(word) ? realOrSame(word) : word)),
    ],
    code: surveyed,
    mounts(scratch) {
      const cover = (path: string): string =>
        statSync(path).isDirectory() ? emptyDirectory(scratch, "nothing") : publicFile(scratch, "empty", "");
      const masked = new Map([...secret, ...hidden].map((path) => [path, cover(path)]));
      return layOut({ shown, guarded: [], masked });
    },
  };
}

function isScript(word: string): boolean {
  return isAbsolute(word) && SCRIPT.test(word);
}
