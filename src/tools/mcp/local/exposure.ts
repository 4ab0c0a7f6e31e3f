/** What of this machine a local server is given: its code, and the operator's mounts without their secrets. */
import { relative } from "node:path";
import type { Pins } from "../../../config/lock.ts";
import type { McpServerConfig } from "../../../config/mcp.ts";
import { CordonError } from "../../../core/errors.ts";
import { isInside } from "../../../core/paths.ts";
import type { Bind } from "../../../sandbox/backend.ts";
import { Hidden } from "../../../workspace/hidden.ts";
import type { ServerServices } from "../services.ts";
import { Code, realPathOf } from "./code.ts";
import { checkLinks, checkShowable, realPaths } from "./mounts.ts";
import { integrityOf } from "./pins.ts";
import { type IsSecret, survey } from "./survey.ts";

interface Exposure {
  shown: Bind[];
  /** What of that it may not change. */
  guarded: string[];
  /** What in its mounts it may not see. */
  hidden: string[];
}

/** `secret` is what lies among its code and must be covered. */
export async function examineCode(
  config: McpServerConfig,
  services: ServerServices,
): Promise<{ code: Code; pins: Pins; secret: string[] }> {
  const { loaded, searchPath } = services;
  const code = new Code(config, loaded.directory, searchPath);
  const [hidden, base] = [realPaths(services.hiddenPaths()), realPathOf(loaded.directory)];
  const pins: Pins = {};
  const secret: string[] = [];
  for (const { path, version, isInstalled } of code.units()) {
    checkShowable(path, hidden);
    if (isInside(path, base)) {
      throw new CordonError(
        "config",
        `its code cannot be all of ${path}, which holds the lock. Name less in \`code\`.`,
      );
    }
    const files = await survey(path, isInstalled ? (each) => hidden.includes(each) : secretsIn(path, services));
    pins[relative(base, path)] = { version, integrity: await integrityOf(path, files) };
    secret.push(...files.secret);
  }
  return { code, pins, secret };
}

export async function exposureOf(code: Code, config: McpServerConfig, services: ServerServices): Promise<Exposure> {
  const { loaded, hiddenPaths } = services;
  const mounts = config.mounts.map(({ path, writable }) => ({ path, writable, source: realPathOf(path) }));
  const own = code.units().map(({ path }) => path);
  const authority = services.ownFiles();
  const everyWritable = realPaths(
    Object.values(loaded.config.mcp).flatMap(({ mounts }) => mounts.flatMap((m) => (m.writable ? m.path : []))),
  );
  for (const path of [...mounts.map(({ path }) => path), ...authority, ...hiddenPaths(), ...code.linking]) {
    checkLinks(path, everyWritable);
  }

  const guarded = [...realPaths(authority), ...code.searched];
  const secretPaths = realPaths(services.hiddenPaths());
  const hidden = [...secretPaths];
  for (const { source, writable } of mounts) {
    checkShowable(source, secretPaths);
    if (writable && (guarded.includes(source) || own.some((path) => isInside(path, source)))) {
      const why = "the server could change its own code or configuration there";
      throw new CordonError("config", `${source} cannot be writable: ${why}. Keep those apart from its data.`);
    }
    const { secret } = await survey(source, secretsIn(source, services));
    hidden.push(...secret.filter((path) => !own.some((unit) => isInside(unit, path))));
  }

  const readOnly = [...own, ...code.linking].map((path) => ({ source: realPathOf(path), target: path }));
  const real = [...mounts.map(({ source, writable }) => ({ source, target: source, writable })), ...readOnly];
  // A path that leads through a link works as it was written too, unless the link itself can be seen.
  const aliases = [
    ...mounts.map(({ path, source, writable }) => ({ source, target: path, writable })),
    ...config.code.map((path) => ({ source: realPathOf(path), target: path })),
  ].filter((alias, _, all) => {
    const isAbove = ({ target }: Bind): boolean => target !== alias.target && isInside(target, alias.target);
    return alias.source !== alias.target && ![...real, ...all].some(isAbove);
  });
  return { shown: [...aliases, ...real], guarded: [...guarded, ...own], hidden };
}

/** What `fs.read` would not show, were `root` the workspace; and in the workspace, what it does not show. */
function secretsIn(root: string, { loaded, cwd, hiddenPaths }: ServerServices): IsSecret {
  const { path: given = cwd, hide } = loaded.config.workspace;
  const workspace = realPathOf(given);
  const [here, there] = [root, workspace].map((base) => new Hidden(base, [hide], hiddenPaths())) as [Hidden, Hidden];
  return (path, isDirectory) =>
    here.hasEntry(relative(root, path), isDirectory) ||
    (isInside(workspace, path) && there.hasEntry(relative(workspace, path), isDirectory));
}
