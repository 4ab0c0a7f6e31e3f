import type { Problem } from "../config/document.ts";
import type { LoadedConfig } from "../config/load.ts";
import { packOf } from "../config/packs/entry.ts";
import { walkAll } from "../config/workflows.ts";
import { APPLY } from "../core/change.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import { didYouMean } from "../core/suggest.ts";
import { matchAny, matchWildcard } from "../core/wildcard.ts";
import type { Offer, Tool } from "../gate/tool.ts";
import { RemoteAgent } from "../tools/a2a/remote-agent.ts";
import { MANNER } from "../tools/agent/child.ts";
import { namedChild } from "../tools/agent/named.ts";
import { AGENT_SPAWN } from "../tools/agent/spawn.ts";
import { builtins, type Makers, RESERVED_FAMILIES, type ToolServices } from "../tools/builtins.ts";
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
const UNLISTED = [APPLY, HANDLE_READ, TOOL_SEARCH];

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
      if ([...this.names(), ...UNLISTED].includes(name))
        throw new CordonError("config", `There is already a tool called "${name}".`);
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
      this.#children.has(name) ? patterns.includes(name) : matchAny(patterns, name) && !this.#lacks(name);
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

  /** Names in the configuration that stand for no tool. Nothing can be said yet about a server that is not locked. */
  problems(): Problem[] {
    const { agents, workflows, policies } = this.#loaded.config;
    const unlocked = this.servers.filter((server) => !server.locked);
    const unknown = (path: Problem["path"], who: string, patterns: readonly string[]): Problem[] =>
      patterns.flatMap((pattern, i) => {
        const isKnown = [...this.names(), ...(path[0] === "policies" ? UNLISTED : [])].some((name) =>
          matchWildcard(pattern, name),
        );
        if (isKnown || this.serversFor([pattern]).some((server) => unlocked.includes(server))) return [];
        const hint = didYouMean(pattern, [
          ...this.names(),
          ...Object.keys({ ...agents, ...workflows }),
          ...this.servers.map(({ name }) => `${name}.*`),
        ]);
        return [{ path: [...path, i], message: `${who} "${pattern}", which no server offers.${hint}` }];
      });
    return [
      ...this.servers.flatMap((server) => this.#serverProblems(server)),
      ...Object.keys(this.#loaded.config.packs).flatMap((name) => this.#packProblems(name)),
      ...Object.entries(agents).flatMap(([name, agent]) =>
        (["tools", "delegate"] as const).flatMap((key) => [
          ...unknown(["agents", name, key], `agent "${name}" lists`, agent[key]),
          ...agent[key].flatMap((tool, i) => {
            const why = this.#whyUnusable(tool);
            return why
              ? [{ path: ["agents", name, key, i], message: `agent "${name}" lists "${tool}", which ${why}.` }]
              : [];
          }),
        ]),
      ),
      ...walkAll(workflows).flatMap(({ step, path, workflow }) => {
        if (step.kind !== "tool") return [];
        const [at, who] = [[...path, "tool"], `workflow "${workflow}" calls`];
        const isChild = step.tool === AGENT_SPAWN || this.#children.has(step.tool);
        const why = step.tool.includes("*")
          ? "is a pattern"
          : isChild
            ? "is a tool for agents. Use an `agent` or a `workflow` step"
            : this.#whyUnusable(step.tool);
        return why ? [{ path: at, message: `${who} "${step.tool}", which ${why}.` }] : unknown(at, who, [step.tool]);
      }),
      // A misspelt name in a rule that denies would leave the real tool uncovered.
      ...policies.flatMap(({ name, tool = [] }, i) =>
        unknown(["policies", i, "tool"], `policy "${name ?? `#${i + 1}`}" names`, tool),
      ),
    ];
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers, ...this.#remotes].map((peer) => peer.close()));
  }

  #whyUnusable(tool: string): string | undefined {
    if (this.#clashes.has(tool)) return "is the name of a tool, and of an agent or a workflow too. Rename one";
    const { inputs = {} } = (this.#children.has(tool) && findIn(this.#loaded.config, tool)) || {};
    const taken = Object.keys(MANNER).find((option) => Object.hasOwn(inputs, option));
    if (taken) return `has an input called "${taken}". As a tool, it has an option of that name, so rename the input`;
    return this.#lacks(tool) && `needs ${this.#lacks(tool)}`;
  }

  /** What a built-in tool needs and the configuration does not have. Patterns pass such a tool over. */
  #lacks(tool: string): string | undefined {
    const isUnset = tool === "web.search" && !this.#loaded.config.web.search;
    return isUnset ? "a search service. Set web.search, with provider: searxng or brave" : undefined;
  }

  /** Its agents would pass for those tools, in a policy and before a model. */
  #packProblems(name: string): Problem[] {
    const tools = this.names().filter((tool) => !this.#children.has(tool));
    const families = [...RESERVED_FAMILIES, ...this.servers.map((server) => server.name), ...tools.map(packOf)];
    const message = `"${name}" is the name of a family of tools. Give the pack another.`;
    return families.includes(name) ? [{ path: ["packs", name], part: "key", message }] : [];
  }

  #serverProblems(server: McpServer): Problem[] {
    const { name, config } = server;
    if (RESERVED_FAMILIES.includes(name)) {
      return [
        { path: ["mcp", name], part: "key", message: `"${name}" is the name of built-in tools. Choose another.` },
      ];
    }
    const offered = Object.keys(server.locked?.tools ?? config.tools);
    return Object.keys(config.tools)
      .filter((tool) => !offered.includes(tool))
      .map((tool) => ({
        path: ["mcp", name, "tools", tool],
        part: "key",
        message: `the lock has no tool "${tool}" for server "${name}".${didYouMean(tool, offered)}`,
      }));
  }
}

export interface Offers {
  offers: Offer[];
  /** For the operator: why a tool is withheld, for one. */
  warnings: string[];
}
