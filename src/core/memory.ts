/** What a memory is. These are stored formats. */
import type { Json } from "./json.ts";
import type { Labels } from "./labels.ts";
import type { Embedding } from "./search/cards.ts";

export const MEMORY_SCOPES = ["run", "conversation", "agent", "principal"] as const;
export type MemoryScope = (typeof MEMORY_SCOPES)[number];

export const MEMORY_SEARCH = "memory.search";
export const MEMORY_PUT = "memory.put";
export const MAX_KEY_LENGTH = 200;

/** Whose memory it is. The runtime works this out, and no argument of a tool has a say in it. */
export interface Place {
  namespace: string;
  principal: string;
  scope: MemoryScope;
  /** The run, the conversation or the agent. It is empty for the principal's scope. */
  of: string;
}

/** One state of an entry. With no value, it is a deletion. */
export interface Version {
  number: number;
  value?: Json;
  labels: Labels;
  origin: { run: string; at: string; caller: string };
  time: number;
  expires?: number;
  embedding?: Embedding;
  /** What a person did to make it the present one. */
  decision?: { kind: "accepted" | "trusted" | "restored"; by: string };
}

export interface Entry {
  id: string;
  key: string;
  /** The present one is the first. */
  versions: [Version, ...Version[]];
}

export function hasExpired({ expires = Infinity }: Version): boolean {
  return expires <= Date.now();
}

export function isKnown(entry: Entry | undefined): entry is Entry {
  return entry !== undefined && isLive(entry.versions[0]);
}

export function isLive(version: Version): boolean {
  return version.value !== undefined && !hasExpired(version);
}
