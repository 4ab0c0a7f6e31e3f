/** A workflow as someone would have it. Trying a draft changes nothing, and it can reach no other part of the file. */
import { join, posix } from "node:path";
import { structuredPatch } from "diff";
import { displayPath, type LoadedConfig, loadConfig, resolvePath } from "../../config/load.ts";
import { PACKS_FOLDER, packOf } from "../../config/packs/entry.ts";
import { MANIFEST } from "../../config/packs/files.ts";
import { type Passage, passageOf, wholeFile } from "../../config/passage.ts";
import { MIB } from "../../config/text-file.ts";
import { name as validName } from "../../config/values.ts";
import { yamlDocument } from "../../config/yaml.ts";
import { CordonError } from "../../core/errors.ts";
import { canonical, digestOf, isObject, type JsonObject } from "../../core/json.ts";
import { quoted } from "../../core/printable.ts";
import type { Report } from "../../workflow/check/report.ts";
import { checkProject, reportOfRefusal } from "../check.ts";
import { Project } from "../project.ts";

interface SourceFile {
  /** Absolute. */
  path: string;
  /** All that the file held when it was loaded. */
  file: string;
}

export interface Source extends SourceFile {
  passage: Passage;
  /** The pack that it is from, if any. */
  pack?: string;
}

export interface Draft {
  report: Report;
  /** For each of the report's problems: where it is in the draft's own text, unless it is elsewhere. */
  places: ({ line: number; column: number } | null)[];
  /** The hunks of the change to the file. */
  diff: string[];
  /** Stands for the file as it is and as it would be. */
  digest: string;
}

export function sourceOf({ path, files, directory, config, packs }: LoadedConfig, name: string): Source {
  if (!path) {
    throw new CordonError("conflict", "The server has no cordon.yaml. Write one with `cordon init`, and restart.");
  }
  if (Object.hasOwn(config.agents, name)) throw new CordonError("usage", `"${name}" is the name of an agent.`);
  const packName = packOf(name) ?? "";
  const pack = packs.get(packName);
  if (pack) {
    if (!Object.hasOwn(config.workflows, name)) {
      throw new CordonError("not_found", `The pack "${packName}" has no workflow ${quoted(name)}.`);
    }
    const open = (given: string): SourceFile => ({
      path: join(directory, PACKS_FOLDER, packName, given),
      file: withPlainEnds(String(pack.files.get(posix.normalize(given)))),
    });
    return { ...locate(name.slice(packName.length + 1), open(MANIFEST), open), pack: packName };
  }
  const invalid = validName.safeParse(name).error?.issues[0]?.message;
  if (invalid) throw new CordonError("usage", `${quoted(name)} ${invalid}`);
  const open = (given: string): SourceFile => {
    const own = resolvePath(directory, given);
    return { path: own, file: files.get(own) as string };
  };
  return locate(name, open(path), open);
}

/** A workflow is written in the main file, or in one that the main file names. */
function locate(name: string, main: SourceFile, open: (given: string) => SourceFile): Source {
  const { workflows } = yamlDocument(main.path, main.file).value as JsonObject;
  const named = isObject(workflows) && Object.hasOwn(workflows, name) ? workflows[name] : undefined;
  if (typeof named === "string") {
    const own = open(named);
    return { ...own, passage: wholeFile(own.file) };
  }
  const passage = passageOf(main.file, name);
  if (named !== undefined && passage.text === "") {
    throw new CordonError("conflict", `"${name}" is merged into the workflows from an anchor. See ${main.path}.`);
  }
  return { ...main, passage };
}

function withPlainEnds(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** A pack's files must stay as they were locked. */
export function whyReadOnly({ pack }: Source): string | undefined {
  return pack && `This workflow is part of the pack "${pack}". Change its source, then \`cordon pack update ${pack}\`.`;
}

export function digestOfEdit({ path, file }: Source, next: string): string {
  return digestOf([path, file, next]);
}

/** The whole file, with the draft in its place. */
export function fileWith({ passage }: Source, text: string): string {
  return passage.replaced(withPlainEnds(text));
}

export async function tryDraft(project: Project, name: string, text: string): Promise<Draft> {
  const source = sourceOf(project.loaded, name);
  const next = fileWith(source, text);
  const checking = source.pack ? checkUnchanged(project, name, source, next) : checkDraft(project, name, source, next);
  const report = await checking.catch(reportOfRefusal);
  const prefix = `${displayPath(source.path, project.options.cwd)}:`;
  const places = report.problems.map(({ where = "" }) => {
    const [line = 0, column = 0] = where.slice(prefix.length).split(":").map(Number);
    const own = { line: line - source.passage.line, column: Math.max(1, column - source.passage.indent) };
    return where.startsWith(prefix) && own.line >= 1 && own.line <= text.split("\n").length ? own : null;
  });
  const { hunks } = structuredPatch("", "", source.file, next, "", "", { context: 3 });
  const diff = hunks.flatMap((it) => [
    `@@ -${it.oldStart},${it.oldLines} +${it.newStart},${it.newLines} @@`,
    ...it.lines,
  ]);
  return { report, places, diff, digest: digestOfEdit(source, next) };
}

async function checkUnchanged(project: Project, name: string, source: Source, next: string): Promise<Report> {
  if (next === fileWith(source, source.passage.text)) return checkProject(project, name);
  throw new CordonError("config", whyReadOnly(source) as string);
}

async function checkDraft({ loaded, options }: Project, name: string, source: Source, next: string): Promise<Report> {
  if (Buffer.byteLength(next) > MIB) {
    throw new CordonError("usage", "The file would be larger than the limit of 1 MiB.");
  }
  if (source.path === loaded.path) requireConfined(displayPath(source.path, options.cwd), name, source, next);
  const overlay = new Map([...loaded.files, [source.path, next]]);
  const candidate = await loadConfig(loaded.path as string, { cwd: options.cwd, env: options.env, overlay });
  if (restOf(candidate.document.value, name) !== restOf(loaded.document.value, name) || isAlsoUsed(loaded, source)) {
    throw new CordonError("config", `More than the workflow "${name}" is read from ${source.path}. Edit it by hand.`);
  }
  const project = await Project.open(candidate, options);
  try {
    return await checkProject(project.checked(), name);
  } finally {
    await project.close();
  }
}

/** An anchor in a workflow can stand in a policy, and text in its place would name a file to be read. */
function requireConfined(shown: string, name: string, { file, passage }: Source, next: string): void {
  const before = yamlDocument(shown, file).value;
  const after = yamlDocument(shown, next).value;
  const refuse = (why: string): CordonError =>
    new CordonError("config", `${shown}:${passage.line + 1}:${passage.indent + 1}: ${why}`);
  const { workflows } = after as JsonObject;
  if (!isObject(workflows) || !isObject(workflows[name])) throw refuse("a workflow is a mapping with steps.");
  if (restOf(before, name) !== restOf(after, name)) {
    throw refuse("this would change more than the workflow, through an anchor. Edit the file by hand.");
  }
}

function isAlsoUsed({ config }: LoadedConfig, { path }: Source): boolean {
  return Object.values(config.models).some(({ script }) => script === path) || config.net.ca === path;
}

function restOf(value: unknown, name: string): string {
  const { workflows, ...rest } = value as JsonObject;
  const others = Object.entries(isObject(workflows) ? workflows : {}).filter(([other]) => other !== name);
  return canonical([rest, Object.fromEntries(others)]);
}
