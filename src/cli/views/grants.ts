import { displayPath } from "../../config/load.ts";
import { type McpServerConfig, showTarget } from "../../config/mcp.ts";
import { isSharedNamespace } from "../../config/memory.ts";
import { isSharedLedger, type Quota, showQuota } from "../../config/quota.ts";
import type { AgentConfig, Config, ModelConfig, Policy } from "../../config/schema.ts";
import { modelSecrets, refsAmong, searchSecrets, serverSecrets } from "../../config/secret-refs.ts";
import { showSecretRef } from "../../config/values.ts";
import { toolsNamedBy } from "../../config/workflows.ts";
import { showDuration } from "../../core/duration.ts";
import { messageOf } from "../../core/errors.ts";
import { shorten, visible } from "../../core/printable.ts";
import { matchAny } from "../../core/wildcard.ts";
import { hasExpired, policyName } from "../../gate/rules.ts";
import type { Project } from "../../runtime/project.ts";
import { namesIn } from "../../runtime/roster.ts";
import type { PinnedCoder } from "../../tools/coder/pinned.ts";
import type { McpServer } from "../../tools/mcp/server.ts";
import type { Guides } from "../../tools/skill/guides.ts";
import type { PinnedSkill } from "../../tools/skill/pinned.ts";
import type { Paint } from "../terminal.ts";
import { showDeclaration } from "./declaration.ts";
import { accessRows, showExchange } from "./identity.ts";
import { showPinned } from "./lock.ts";
import { showMonitoring } from "./monitoring.ts";
import { packRows, showPack } from "./packs.ts";
import { showRemoteAgents } from "./remote-agents.ts";
import { given } from "./secrets.ts";
import { table } from "./table.ts";
import { showTrigger } from "./triggers.ts";
import { counted } from "./usage.ts";

/** All that a configuration can make Cordon read, run, reach or allow. The file may be a stranger's. */
export async function showGrants(project: Project, paint: Paint): Promise<string> {
  const { loaded, config, toolbox, options } = project;
  const section = (title: string, rows: string[][]): string[] => showSection(title, rows, paint);
  const guides = await project.guides();
  return [
    paint("bold", visible(loaded.path ? displayPath(loaded.path, options.cwd) : "The built-in configuration")),
    ...section("Models", rowsOf(config.models, showModel)),
    ...section("MCP servers", toolbox.servers.flatMap(showServer)),
    ...section("Remote agents", showRemoteAgents(config)),
    ...section("Packs", packRows(loaded).flatMap(showPack)),
    ...section("Skills", toolbox.skills.flatMap(showSkill)),
    ...(guides ? showGuides(guides, paint) : []),
    ...section("Coders", toolbox.coders.flatMap(showCoder)),
    ...section("Credentials", rowsOf(config.credentials, showCredential)),
    ...section("Let in by a server", accessRows(config.server)),
    ...section("Agents", rowsOf(config.agents, showAgent)),
    ...section("Workflows", rowsOf(config.workflows, showWorkflow)),
    ...section("Triggers", Object.values(config.triggers).flatMap(showTrigger)),
    ...section("Policies", config.policies.map(policyRow)),
    ...section("Store", showStore(config)),
    ...section("Workers", rowsOf(config.workers, showWorker)),
    ...section("Reach", showReach(project)),
  ].join("\n");
}

export function showGuides({ root, guides, leftOut }: Guides, paint: Paint): string[] {
  const states = { trusted: "trusted", changed: "changed since you trusted it", unknown: "not trusted yet" };
  const rows = guides.map(({ path, state, skill, text }) => [path, states[state], skill ? shorten(text, 70) : ""]);
  return [...showSection(`Found in ${visible(root)}`, rows, paint), ...leftOut.map((why) => paint("yellow", why))];
}

function showSection(title: string, rows: string[][], paint: Paint): string[] {
  const cells = rows.map((row) => row.map(visible));
  return rows.length > 0 ? [paint("bold", title), table(cells, "  ")] : [];
}

function rowsOf<T>(entries: Readonly<Record<string, T>>, show: (entry: T) => string): string[][] {
  return Object.entries(entries).map(([name, entry]) => [name, show(entry)]);
}

function showServer(server: McpServer): string[][] {
  const { name, locked, config } = server;
  const { oauth, lock_token, exchange } = config;
  const refs = [...serverSecrets(config), ...(lock_token ? [lock_token] : [])];
  const where = `${showTarget(config)}${oauth ? ` and ${oauth.issuer}` : ""}${given(refs)}${showExchange(exchange)}`;
  return [
    [name, locked ? where : `${where} (not locked: run \`cordon lock\`)`],
    ...showSandbox(config),
    ...server.tools().map((tool) => [`  ${tool.name}`, showDeclaration(tool.declaration)]),
  ];
}

function showCredential({ secret, exchange, hosts, variable, header }: Config["credentials"][string]): string {
  const users = [variable && `sandboxes as $${variable}`, header && `web.request in ${header}`].filter(Boolean);
  const what = secret ? showSecretRef(secret) : "a token";
  return `${what}${showExchange(exchange)}, sent to ${hosts.join(", ")} for ${users.join(" and ")}`;
}

function showWorkflow({ steps }: Config["workflows"][string]): string {
  return [...new Set([...toolsNamedBy(steps), ...namesIn(steps)])].join(", ") || "no tools";
}

function showStore({ store }: Config): string[][] {
  if (!store) return [];
  return [["PostgreSQL", `at the URL in ${showSecretRef(store.url)}, schema ${store.schema}; it gets every run`]];
}

function showWorker({ run, sandbox }: Config["workers"][string]): string {
  return [...run, ...(sandbox ? ["every run that can reach a sandbox"] : [])].join(", ") || "no runs";
}

function showReach(project: Project): string[][] {
  const { config } = project;
  const { workspace, knowledge, web, store, net, limits } = config;
  return [
    ["workspace", workspace.path ?? "the working directory"],
    ...Object.entries(knowledge).map(([name, { path, returns }]) => [
      `knowledge.${name}`,
      `${path}; returns [${returns}]`,
    ]),
    ...showMemory(project),
    ["web", web.hosts.join(", ") || "no hosts"],
    ...(web.search ? [["search", (web.search.url ?? web.search.provider) + given(searchSecrets(config))]] : []),
    ...showMonitoring(config),
    ...(store?.artifacts
      ? [["artifacts", store.artifacts.url + given(refsAmong(Object.values(store.artifacts.credentials)))]]
      : []),
    ...(net.proxy ? [["proxy", net.proxy + given(net.proxy_auth ? [net.proxy_auth] : [])]] : []),
    ...(net.ca ? [["authorities", net.ca]] : []),
    ["limits", `${limits.turns} turns, ${limits.acts} acts, $${limits.cost_usd}, ${showDuration(limits.duration)}`],
  ];
}

/** The description is the lock's, since that is the one which a model is shown. */
function showSkill(skill: PinnedSkill): string[][] {
  const { name, folder, locked } = skill;
  let state: string;
  try {
    state = `${counted(skill.verified().size, "file")}, as locked`;
  } catch (error) {
    state = `withheld. ${messageOf(error)}`;
  }
  return [[`skill.${name}`, `${folder}: ${state}`], ...(locked ? [["", locked.description]] : [])];
}

function showAgent({ tools, delegate, quarantine, memory }: AgentConfig): string {
  const parts = [
    tools.join(", ") || "no tools",
    delegate.length > 0 && `gives its children ${delegate.join(", ")}`,
    quarantine && "quarantined: an agent that calls it gets a handle",
    memory?.scope && `has a memory for each ${memory.scope}`,
    memory?.recall && "recalls before it starts",
    memory?.extract && "keeps facts when it ends",
  ];
  return parts.filter(Boolean).join("; ");
}

function showSandbox({ mounts, code, network, env }: McpServerConfig): string[][] {
  const variables = Object.entries(env).map(([name, value]) => (typeof value === "string" ? `${name}=${value}` : name));
  return [
    ...mounts.map(({ path, writable }) => [writable ? "  writes" : "  reads", path]),
    ...code.map((path) => ["  runs", path]),
    ...network.map((host) => ["  reaches", host]),
    ...variables.map((variable) => ["  gets", variable]),
  ];
}

function showMemory({ config, toolbox, toolPatterns }: Project): string[][] {
  const { scope, namespace, embedding, sensitive } = config.memory;
  const patterns = [...toolPatterns.values()].flat();
  const isUsed = toolbox.names().some((tool) => tool.startsWith("memory.") && matchAny(patterns, tool));
  const parts = [
    isSharedNamespace(config) && `shared in the namespace ${namespace}`,
    `one for each ${scope}`,
    embedding && `sent to the model ${embedding} for embeddings`,
    !sensitive && "not sensitive by itself",
  ];
  return isUsed || isSharedNamespace(config) ? [["memory", parts.filter(Boolean).join("; ")]] : [];
}

function showCoder({ name, entry, locked }: PinnedCoder): string[][] {
  const { preset, command = [], model, code, env } = entry;
  const program = [command.length > 0 && JSON.stringify(command), preset].filter(Boolean).join(" as ");
  return [
    [`coder.${name}`, `${program}, with the model ${model}`],
    ...code.map((path) => ["  reads", path]),
    ...Object.entries(env).map((variable) => ["  gets", variable.join("=")]),
    ["  lock", locked ? showPinned(locked) : "not locked: run `cordon lock`"],
  ];
}

function showModel(entry: ModelConfig): string {
  const { provider, model, script, url } = entry;
  return `${provider}/${model ?? script}${url ? ` at ${url}` : ""}${given(modelSecrets(entry))}`;
}

function policyRow(policy: Policy, index: number): string[] {
  return [policyName(policy, index), showPolicy(policy)];
}

function showPolicy({ action, tool, effect, caller, principal, command, when, pin, quota, until }: Policy): string {
  const parts = [
    `${action} ${tool?.join(", ") ?? "every tool"}`,
    effect && `that is ${effect.join(" or ")}`,
    caller && `from ${caller.join(", ")}`,
    principal && `for ${principal.join(", ")}`,
    command && `running ${command.join(", ")}`,
    when && `when ${when}`,
    pin && `pinned to ${JSON.stringify(pin)}`,
    quota && `up to ${quota.map(showShared).join(" and ")}`,
    until && `until ${until}${hasExpired({ until }, Date.now()) ? " (expired: it asks)" : ""}`,
  ];
  return parts.filter(Boolean).join(" ");
}

function showShared(quota: Quota): string {
  return showQuota(quota) + (isSharedLedger(quota.ledger) ? ` (counted in the ledger ${quota.ledger})` : "");
}
