/** A2A cards. Each is made for its caller, and shows only what they may start. */

import { VERSION } from "../../core/version.ts";
import { converses, isWorkflow } from "../../runtime/roster.ts";
import { originOf } from "../perimeter.ts";
import { inputSchemaOf } from "./input-schema.ts";
import type { Entry, Peer } from "./peer.ts";

const MODES = ["text/plain", "application/json"];
const FILES = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];
const ALL = "Agents and workflows. Choose one with `skill` in the message's metadata, or use its own card.";

/** That of one agent or workflow, or with no name, of them all. */
export function cardFor(peer: Peer, name: string | undefined): object {
  const { site, request } = peer.context;
  const entries = name === undefined ? [...peer.catalog()] : [[name, peer.entry(name)] as const];
  const skills = entries.map(([name, entry]) => skillOf(name, entry));
  const url = `${originOf(request, site.config)}/a2a${name === undefined ? "" : `/${name}`}`;
  return {
    name: name ?? "Cordon",
    description: name === undefined ? ALL : skills[0]?.description,
    version: VERSION,
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: false },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills,
  };
}

function skillOf(name: string, entry: Entry): { description: string; [key: string]: unknown } {
  const kind = isWorkflow(entry) ? "workflow" : "agent";
  const schema = inputSchemaOf(entry);
  // A card has no field for a schema.
  const inputs = ` Give its inputs as a data part: ${JSON.stringify({ type: "object", ...schema })}`;
  const about = entry.description ?? `The ${kind} ${name}.`;
  const description = about + (Object.keys(schema.properties).length > 0 ? inputs : "");
  return { id: name, name, description, tags: [kind], inputModes: converses(entry) ? [...MODES, ...FILES] : MODES };
}
