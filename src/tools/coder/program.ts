/** Where a coder's program is, and what of this machine its sandbox must be shown for it to run. */
import { realpathSync } from "node:fs";
import { delimiter, isAbsolute, join, relative } from "node:path";
import { CordonError } from "../../core/errors.ts";
import { isInside } from "../../core/paths.ts";
import type { Bind } from "../../sandbox/backend.ts";
import { Hidden } from "../../workspace/hidden.ts";
import { realOrSame } from "../../workspace/tree.ts";
import { Code, SCRIPT, type Unit } from "../mcp/local/code.ts";
import { layOut } from "../mcp/local/layout.ts";
import { checkShowable, coversFor, linksOnTheWay, realPaths } from "../mcp/local/mounts.ts";
import { type Survey, survey } from "../mcp/local/survey.ts";

export interface Program {
  argv: readonly string[];
  /** What of this machine it runs. That leaves out the workspace, an image and an interpreter. */
  code: readonly (Unit & { files: Survey })[];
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

  const hidden = realPaths(named);
  const units = code.units().filter(({ path }) => !isInside(root, path));
  const surveyed: Program["code"][number][] = [];
  for (const { path, version, isInstalled } of units) {
    checkShowable(path, hidden);
    if (isInside(path, root)) throw new CordonError("config", `${path} holds the workspace. Name less in \`code\`.`);
    const names = new Hidden(path, [], hidden);
    const isSecret = (each: string, isDirectory: boolean): boolean =>
      isInstalled ? hidden.includes(each) : names.hasEntry(relative(path, each), isDirectory);
    surveyed.push({ path, version, files: await survey(path, isSecret) });
  }
  const secret = surveyed.flatMap(({ files }) => files.secret);

  const paths = [...units.map(({ path }) => path), ...[...code.linking].filter(isOutside)];
  const shown = paths.map((path) => ({ source: realpathSync(path), target: path }));
  return {
    argv: [
      isInView ? realOrSame(given) : (code.argv[0] as string),
      ...args.map((word) => (isScript(word) ? realOrSame(word) : word)),
    ],
    code: surveyed,
    mounts: (scratch) => layOut({ shown, guarded: [], masked: coversFor([...secret, ...hidden], scratch) }),
  };
}

function isScript(word: string): boolean {
  return isAbsolute(word) && SCRIPT.test(word);
}
