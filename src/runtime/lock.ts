import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { compileSchema } from "../config/json-schema.ts";
import {
  EMPTY_LOCK,
  type Lock,
  type LockedServer,
  type LockedSkill,
  type Pins,
  showLock,
  type ToolDefinition,
} from "../config/lock.ts";
import { targetOf } from "../config/mcp.ts";
import { showDiff } from "../core/diff.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { canonical, digestOf, toJson } from "../core/json.ts";
import type { Redactor } from "../secrets/redactor.ts";
import type { PinnedCoder } from "../tools/coder/pinned.ts";
import { describePins } from "../tools/mcp/local/pins.ts";
import type { McpServer } from "../tools/mcp/server.ts";
import { differences } from "../tools/skill/folder.ts";
import type { PinnedSkill } from "../tools/skill/pinned.ts";
import { localUser } from "./environment.ts";
import type { Home } from "./home.ts";
import type { Project } from "./project.ts";

export interface ServerReport {
  name: string;
  entry: LockedServer;
  /** How what a local server runs differs from what was locked before, a line for each difference. */
  running: string[];
  /** Those that the configuration says nothing about, and that so have the cautious defaults. */
  undeclared: string[];
  added: string[];
  removed: string[];
  changed: { tool: string; difference: string }[];
  unusable: { tool: string; why: string }[];
}

export interface SkillReport {
  name: string;
  entry: LockedSkill;
  /** How it differs from what was locked before, a line for each difference. */
  changes: string[];
}

export interface CoderReport {
  name: string;
  entry: { code: Pins };
  /** How its code differs from what was locked before, a line for each difference. */
  changes: string[];
}

export interface Locked {
  text: string;
  servers: ServerReport[];
  skills: SkillReport[];
  coders: CoderReport[];
}

/** Pins each skill and coder, and what each server runs and offers now. The file is replaced only when all of that has worked. */
export async function writeLock(home: Home, project: Project): Promise<Locked> {
  const { lock: before, lockPath: path } = project.loaded;
  await project.learnSecrets();
  const skills = await Promise.all(project.toolbox.skills.map((skill) => pinSkill(skill, project)));
  const coders = await Promise.all(project.toolbox.coders.map(pinCoder));
  // Only a file that exists can be made read-only for a server that may write to its directory.
  const isFirst = !existsSync(path);
  if (isFirst) writeFileSync(path, showLock(EMPTY_LOCK), { flag: "wx" });
  const servers = await Promise.all(project.toolbox.servers.map((server) => survey(server, before, project)))
    .finally(() => project.toolbox.close())
    .finally(() => isFirst && rmSync(path, { force: true }));
  const lock: Lock = { version: 1, mcp: Object.fromEntries(servers.map(({ name, entry }) => [name, entry])) };
  if (skills.length > 0) lock.skills = Object.fromEntries(skills.map(({ name, entry }) => [name, entry]));
  if (coders.length > 0) lock.coders = Object.fromEntries(coders.map(({ name, entry }) => [name, entry]));
  // Only `cordon pack` pins a pack, after showing what it asks for.
  if (before.packs) lock.packs = before.packs;
  const [text, draft] = [showLock(lock), `${path}.${newId("new")}`];
  await home.store.record({ type: "config.locked", path, digest: digestOf(lock), by: localUser() });
  writeFileSync(draft, text, { flag: "wx", flush: true });
  renameSync(draft, path);
  return { text, servers, skills, coders };
}

async function pinSkill(skill: PinnedSkill, { secrets }: Project): Promise<SkillReport> {
  const { description, files } = await skill.pin();
  const entry = { description: secrets.redactor.text(description), files };
  const described = entry.description === skill.locked?.description ? [] : [`described as: ${entry.description}`];
  return { name: skill.name, entry, changes: [...described, ...differences(skill.locked?.files ?? {}, files)] };
}

async function pinCoder(coder: PinnedCoder): Promise<CoderReport> {
  const code = await coder.pin().catch((error: unknown) => {
    throw new CordonError("config", `coder.${coder.name} cannot be locked: ${messageOf(error)}`);
  });
  return { name: coder.name, entry: { code }, changes: describePins(coder.locked ?? {}, code) };
}

async function survey(server: McpServer, before: Lock, { secrets }: Project): Promise<ServerReport> {
  const earlier = Object.hasOwn(before.mcp, server.name) ? before.mcp[server.name] : undefined;
  const now = { ...targetOf(server.config), code: await server.pin() };
  const old = new Map(Object.entries(earlier?.tools ?? {}));
  const tools = new Map<string, ToolDefinition>();
  const changed: ServerReport["changed"] = [];
  const unusable: ServerReport["unusable"] = [];

  for (const [tool, definition] of await server.live()) {
    const text = canonical(definition ?? null, 2);
    const why = await whyUnusable(definition, text, secrets.redactor);
    if (why) {
      unusable.push({ tool, why });
      continue;
    }
    tools.set(tool, toJson(definition) as ToolDefinition);
    const was = old.has(tool) ? canonical(old.get(tool), 2) : text;
    if (was !== text) changed.push({ tool, difference: await showDiff(was, text) });
  }
  const names = [...tools.keys()];
  const [from, to] = [earlier?.command, now.command].map((command) => canonical(command ?? []));
  return {
    name: server.name,
    entry: { ...now, tools: Object.fromEntries(tools) },
    running: [
      ...(earlier && from !== to ? [`~ command ${from} → ${to}`] : []),
      ...describePins(earlier?.code ?? {}, now.code ?? {}),
    ],
    undeclared: names.filter((tool) => !Object.hasOwn(server.config.tools, tool)),
    added: names.filter((tool) => !old.has(tool)),
    removed: [...old.keys()].filter((tool) => !tools.has(tool)),
    changed,
    unusable,
  };
}

async function whyUnusable(
  definition: ToolDefinition | undefined,
  text: string,
  redactor: Redactor,
): Promise<string | undefined> {
  if (!definition) return "its definition is not valid, or is given twice";
  if (redactor.knownOnly(text) !== text) return "its definition holds one of your secrets";
  return compileSchema(definition.inputSchema).then(() => undefined, messageOf);
}
