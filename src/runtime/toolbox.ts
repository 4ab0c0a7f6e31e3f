import type { LoadedConfig } from "../config/load.ts";
import { APPLY } from "../core/change.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { matchAny } from "../core/wildcard.ts";
import type { Offer, Tool } from "../gate/tool.ts";
import { RemoteAgent } from "../tools/a2a/remote-agent.ts";
import { namedChild } from "../tools/agent/named.ts";
import { builtins, type Makers, type ToolServices } from "../tools/builtins.ts";
import { PinnedCoder } from "../tools/coder/pinned.ts";
import { coderTool } from "../tools/coder/tools.ts";
import { type CustomTool, customTool } from "../tools/custom.ts";
import { HANDLE_READ } from "../tools/handle/read.ts";
import { McpServer } from "../tools/mcp/server.ts";
import type { ServerServices } from "../tools/mcp/services.ts";
import type { PackedSkill } from "../tools/skill/packed.ts";
import { PinnedSkill } from "../tools/skill/pinned.ts";
import { TOOL_SEARCH } from "../tools/tool/search.ts";
import { findIn } from "./roster.ts";
import type { StandIns } from "./stand-ins.ts";

/** Tools that a policy can name, and that no agent lists: Cordon offers them when they are needed. */
export const UNLISTED = [APPLY, HANDLE_READ, TOOL_SEARCH];

/** Every tool that one configuration can offer: built in, from the lock, or from the program. */
export class Toolbox {
  readonly servers: readonly McpServer[];
  readonly skills: readonly PinnedSkill[];
  readonly coders: readonly PinnedCoder[];
  readonly packedSkills: readonly PackedSkill[];
  readonly #remotes: readonly RemoteAgent[];
  readonly #loaded: LoadedConfig;
  readonly #standIns: StandIns | undefined;
  readonly #builtins: Makers;
  readonly #makers: Map<string, Makers[string]>;
  /** The agents and workflows that some agent lists as tools. */
  readonly #children = new Set<string>();
  readonly #clashes = new Set<string>();

  constructor(
    custom: Readonly<Record<string, CustomTool>>,
    packedSkills: readonly PackedSkill[],
    services: ServerServices,
    standIns?: StandIns,
  ) {
    const { loaded, net } = services;
    const { mcp, a2a, web, agents, skills, coders } = loaded.config;
    this.#loaded = loaded;
    this.#standIns = standIns;
    this.skills = Object.keys(skills).map((name) => new PinnedSkill(name, loaded, services.hiddenPaths));
    this.packedSkills = packedSkills;
    const ofSkills = [...this.skills, ...packedSkills].map((skill) => [
      `skill.${skill.name}`,
      ({ view }: ToolServices) => skill.tool(view),
    ]);
    this.coders = Object.entries(coders).map(([name, entry]) => new PinnedCoder(name, entry, services));
    const ofCoders = this.coders.map((coder) => [`coder.${coder.name}`, (run: ToolServices) => coderTool(coder, run)]);
    this.#remotes = Object.entries(a2a).map(([name, config]) => new RemoteAgent(name, config, services));
    const ofRemotes = this.#remotes.map((remote) => [remote.name, () => remote.tool()]);
    this.#builtins = { ...builtins(loaded.config), ...Object.fromEntries([...ofCoders, ...ofSkills, ...ofRemotes]) };
    this.#makers = new Map(Object.entries(this.#builtins));
    this.servers = Object.entries(mcp).map(([name, config]) => new McpServer(name, config, services));
    for (const tool of this.servers.flatMap((server) => server.tools())) this.#makers.set(tool.name, () => tool);
    for (const [name, definition] of Object.entries(custom)) {
      if ([...this.names(), ...UNLISTED].includes(name)) {
        throw new CordonError("config", `There is already a tool called "${name}".`);
      }
      const tool = customTool(name, definition, net, web.hosts);
      this.#makers.set(name, () => tool);
    }
    for (const name of new Set(Object.values(agents).flatMap(({ tools, delegate }) => [...tools, ...delegate]))) {
      const entry = findIn(loaded.config, name);
      if (!entry) continue;
      (this.#makers.has(name) ? this.#clashes : this.#children).add(name);
      this.#makers.set(name, ({ runChild }) => namedChild(name, entry, runChild));
    }
  }

  names(): string[] {
    return [...this.#makers.keys()];
  }

  /** A server that is not locked has no tools to match yet, so its name counts too. */
  serversFor(patterns: readonly string[]): McpServer[] {
    const families = patterns.map((pattern) => pattern.split(".")[0] ?? "");
    return this.servers.filter((server) => {
      const tools = Object.keys(server.locked?.tools ?? {});
      return matchAny(families, server.name) || tools.some((tool) => matchAny(patterns, `${server.name}.${tool}`));
    });
  }

  select(patterns: readonly string[], services: ToolServices): Map<string, Tool> {
    const isWanted = (name: string): boolean =>
      this.#children.has(name) ? patterns.includes(name) : matchAny(patterns, name) && !this.lacks(name);
    const tools = [...this.#makers].filter(([name]) => isWanted(name)).map(([, make]) => make(services));
    return new Map(tools.map((tool) => [tool.name, this.#standIns?.tool(tool, services) ?? tool]));
  }

  /** Asks each server whether it still offers what was locked. A tool that has changed, or cannot work, is withheld. */
  async offers(patterns: readonly string[], tools: Iterable<Tool>, signal: AbortSignal): Promise<Offers> {
    const servers = this.#standIns ? [] : this.serversFor(patterns);
    const changed = new Map((await Promise.all(servers.map((server) => server.changes()))).flat());
    const found: Offers = { offers: [], warnings: [] };
    const warn = (message: string): void => void found.warnings.push(message);
    for (const tool of tools) {
      const { name, description, inputSchema, declaration, identity, mayRunInBackground, prepare, brief } = tool;
      const isReady = Object.hasOwn(this.#builtins, name) ? prepare?.(signal) : undefined;
      const change =
        changed.get(name) ?? (await isReady?.catch((error: unknown) => `${name} is withheld. ${messageOf(error)}`));
      const instructions = brief ? await brief(warn) : tool.instructions;
      if (change) warn(change);
      else if (!brief || instructions !== undefined)
        found.offers.push({ name, description, inputSchema, declaration, identity, instructions, mayRunInBackground });
    }
    return found;
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers, ...this.#remotes].map((peer) => peer.close()));
  }

  /** Whether it is an agent or a workflow that some agent lists as a tool. */
  isChild(name: string): boolean {
    return this.#children.has(name);
  }

  /** Whether some agent lists it, and it names a tool as well as an agent or a workflow. */
  isAmbiguous(name: string): boolean {
    return this.#clashes.has(name);
  }

  /** What a built-in tool needs and the configuration does not have. Patterns pass such a tool over. */
  lacks(tool: string): string | undefined {
    const isUnset = tool === "web.search" && !this.#loaded.config.web.search;
    return isUnset ? "a search service. Set web.search, with provider: searxng or brave" : undefined;
  }
}

export interface Offers {
  offers: Offer[];
  /** For the operator: why a tool is withheld, for one. */
  warnings: string[];
}
