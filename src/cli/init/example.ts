/** An example that comes with the package, made to stand in a directory of its own. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { CordonError } from "../../core/errors.ts";
import { forShell } from "../hints.ts";
import type { Scaffold } from "./templates.ts";

const STAND_IN = "stand-in.js";
/** The first is served from where it lies, and the second is left by a run of the research example. */
const LEFT_OUT = [STAND_IN, "report.md"];

export function example(name: string, path: string, cwd: string): Scaffold {
  if (basename(path) !== "cordon.yaml") {
    throw new CordonError("usage", "An example is a folder with a cordon.yaml. Give --config FOLDER/cordon.yaml.");
  }
  const examples = fileURLToPath(new URL("../examples", import.meta.url));
  const folder = join(examples, name);
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !LEFT_OUT.includes(entry.name))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  const read = (file: string): string =>
    readFileSync(join(folder, file), "utf8").replaceAll(` --config examples/${name}/cordon.yaml`, "");

  const standIns = {
    advice: "In another terminal, start the stand-in services. They print each call that reaches them",
    commands: [`node ${forShell(join(examples, "stand-ins.js"))}`],
  };
  const there = dirname(path) === cwd ? [] : [`cd ${forShell(dirname(path))}`];
  return {
    files: new Map(paths.sort().map((file) => [file, read(file)])),
    next: [
      ...(existsSync(join(folder, STAND_IN)) ? [standIns] : []),
      { advice: "Try this, which needs no key", commands: [...there, ...commandsAtTop(read("cordon.yaml"))] },
    ],
  };
}

/** They are the indented lines of the comment that the file opens with. */
function commandsAtTop(config: string): string[] {
  return config.slice(0, config.search(/^[^#]/m)).match(/(?<=^# {3}).+/gm) ?? [];
}
