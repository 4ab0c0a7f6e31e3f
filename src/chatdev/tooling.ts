/** An agent's functions, MCP servers and skills, as Cordon's tools. */
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { quoted } from "../core/printable.ts";
import { localServer } from "../tools/mcp/import/local.ts";
import { remoteServer } from "../tools/mcp/import/remote.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import { FUNCTIONS, MODULES, RENAMED, type StandIn } from "./functions.ts";
import type { Place } from "./place.ts";

/** A tool, and what the instructions should say of it, since they may know it by another name. */
export interface Offer {
  tool: string;
  hint?: string;
  needs?: string;
}

const SKILLS = ".agents/skills";
const REMARKS = new Map([
  ["shell.run", "commands run in the sandbox. One that needs the network, as to install a package, asks you first."],
  ["web.search", "web_search goes to Brave. Set BRAVE_API_KEY, or name a SearXNG server in `web.search`."],
  ["web.fetch", "pages are fetched directly, from any public host. Narrow that in `web.hosts`."],
]);

export function offersOf(agent: format.Agent, place: Place, draft: Draft): Offer[] {
  const given = place.at("tooling");
  if (agent.tooling.length > 0 && !Array.isArray(given.value))
    given.note("tooling is read as a list of this one entry.");
  const offers = agent.tooling.flatMap(({ type, prefix }, i) => {
    const config = given.at(i, "config");
    return type === "function" ? functionsOf(config, prefix, draft) : [serverOf(type, config, prefix, draft)];
  });
  return [...offers, ...(agent.skills?.enabled ? skillsOf(agent.skills.allow, place.at("skills"), draft) : [])];
}

function functionsOf(config: Place, prefix: string | undefined, draft: Draft): Offer[] {
  return config.read(format.functions).tools.flatMap(({ name }, i) => {
    const place = config.at("tools", i);
    return standInsFor(name, place).map(([original, { tool = draft.fromPack(original), how, needs }]) => {
      const remark = REMARKS.get(tool);
      if (remark) draft.noteOnce(place, remark);
      const search = { provider: "brave", key: { env: "BRAVE_API_KEY" } };
      if (tool === "web.search") draft.settings.web = { ...draft.settings.web, search };
      if (tool === "web.fetch") draft.settings.web = { ...draft.settings.web, hosts: ["*"] };
      return { tool, needs, hint: `${prefix ? `${prefix}_` : ""}${original}: ${tool}${how ? `, with ${how}` : ""}` };
    });
  });
}

function standInsFor(name: string, place: Place): [string, StandIn][] {
  const whole = name.endsWith(":All") ? MODULES.get(name.slice(0, -4)) : undefined;
  const standIn = FUNCTIONS.get(RENAMED.get(name) ?? name);
  if (RENAMED.has(name)) place.note(`ChatDev has no ${name}, so it is taken for ${RENAMED.get(name)}.`);
  if (standIn) return [[name, standIn]];
  const advice = "Serve it over MCP, or write it as a workflow, and add that to the agent's `tools`.";
  if (!whole) place.note(`${quoted(name)} is left out: it is not one of ChatDev's own functions. ${advice}`);
  return whole ?? [];
}

function serverOf(type: "mcp_remote" | "mcp_local", place: Place, prefix: string | undefined, draft: Draft): Offer {
  const given = type === "mcp_remote" ? place.read(format.remoteMcp) : place.read(format.localMcp);
  const entry = { headers: {}, args: [], env: {}, ...given, ...("server" in given && { url: given.server }) };
  const service = "server" in given ? URL.parse(given.server)?.host : given.args.find((arg) => !arg.startsWith("-"));
  const server = { name: prefix ?? "mcp", at: [], entry };
  const { cwd } = draft.around;
  const converted = draft.withValues(place, (values): Written => {
    try {
      return { ...("server" in given ? remoteServer(server, values) : localServer(server, values, cwd, cwd)) };
    } catch (error) {
      return place.fail(`this server cannot be carried over: ${messageOf(error)}`);
    }
  });
  if ("timeout" in given && given.timeout)
    converted.timeout = `${place.at("timeout").atMost(Math.ceil(given.timeout), 3600)}s`;
  if ("command" in given)
    draft.noteOnce(place, "a local server runs in a sandbox, with only the variables in its `env`.");
  const isNamed = !("server" in given) || !/^[\d[]|^localhost/.test(service ?? "");
  const name = draft.add("mcp", prefix ?? (isNamed && service ? basename(service) : "local"), converted);
  const about = `the MCP server ${name} (${service ?? "local"})`;
  draft.noteOnce(place, `${about} must be there for \`cordon lock\`. Its tools ask until you declare what they do.`);
  return { tool: `${name}.*`, hint: prefix && `${prefix}_NAME: ${name}.NAME` };
}

function skillsOf(allow: { name: string }[], place: Place, draft: Draft): Offer[] {
  const shelf = draft.find(SKILLS);
  const all = (shelf ? readdirSync(shelf) : []).filter((name) => draft.find(join(SKILLS, name, "SKILL.md")));
  if (allow.length + all.length === 0) place.note(`there are no skills in ${SKILLS}. List any of yours in \`skills\`.`);
  return (allow.length > 0 ? allow.map(({ name }) => name) : all).flatMap((name, i) => {
    if (!shelf || !all.includes(name)) {
      place
        .at("allow", i)
        .note(`the skill ${quoted(name)} is left out: it is not in ${SKILLS}. Put it there, and import again.`);
      return [];
    }
    draft.noteOnce(place, "a skill is withheld until you have read it and run `cordon lock`.");
    const tool = `skill.${draft.add("skills", name, join(shelf, name))}`;
    return [{ tool, hint: `activate_skill and read_skill_file, for ${name}: ${tool}` }];
  });
}
