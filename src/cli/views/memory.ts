import { has, LABELS, type Labels } from "../../core/labels.ts";
import type { Place, Version } from "../../core/memory.ts";
import { quoted, shorten, visible } from "../../core/printable.ts";
import type { Listed, Proposal } from "../../store/memory/curator.ts";
import type { Paint } from "../terminal.ts";
import { titledTable } from "./table.ts";

export function countedEntries(count: number): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? "memory" : "memories"}`;
}

export function entryJson({ id, key, address, versions }: Listed): object {
  return { id, key, ...placeJson(address), versions: versions.map(versionJson) };
}

export function proposalJson({ id, key, place, change, present }: Proposal): object {
  return { id, key, ...placeJson(place), change: versionJson(change), present: present ? versionJson(present) : null };
}

export function showEntries(entries: readonly Listed[], paint: Paint): string {
  const rows = entries.map(({ id, key, address, versions: [present] }) => [
    id,
    visible(address.principal),
    showScope(address),
    shorten(visible(key), 32),
    `${shorten(showValue(present), 48)}${showLabels(present.labels, paint)}`,
  ]);
  return titledTable(["ID", "PRINCIPAL", "SCOPE", "KEY", "VALUE"], rows, paint);
}

export function showEntry({ id, key, address, versions }: Listed, paint: Paint): string {
  const lines = versions.flatMap((version) => [
    `  ${paint("bold", `Version ${version.number}`)}: ${showValue(version)}${showLabels(version.labels, paint)}`,
    ...showOrigin(version).map((line) => `    ${paint("dim", line)}`),
  ]);
  return [`${paint("bold", id)} ${quoted(key)}`, `  ${showPlace(address)}`, ...lines].join("\n");
}

/** Nothing is shortened, and no character can hide: a person is about to judge it. */
export function showProposal({ id, key, place, change, present }: Proposal, paint: Paint): string {
  const verb = change.value === undefined ? "delete" : present ? "replace" : "add";
  const sources = change.labels.untrusted.map(({ what }) => what);
  return [
    paint("yellow", `${paint("bold", id)} would ${verb} ${quoted(key)}`),
    `  ${showPlace(place)}`,
    ...(present ? [paint("red", `  - ${showValue(present)}`)] : []),
    ...(change.value === undefined ? [] : [paint("green", `  + ${showValue(change)}`)]),
    ...showOrigin(change).map((line) => `  ${line}`),
    `  Untrusted text read before that: ${visible([...new Set(sources)].join(", "))}`,
  ].join("\n");
}

function showOrigin({ origin, time, expires, decision, value }: Version): string[] {
  const when = new Date(time).toISOString();
  return [
    `Written by ${origin.caller} in ${origin.run} (${visible(origin.at)})${decision ? "" : ` at ${when}`}`,
    ...(decision
      ? [`${decision.kind.replace(/^./, (c) => c.toUpperCase())} by ${visible(decision.by)} at ${when}`]
      : []),
    ...(expires && value !== undefined ? [`Expires at ${new Date(expires).toISOString()}`] : []),
  ];
}

function showPlace(place: Place): string {
  const namespace = place.namespace ? `, in ${visible(place.namespace)}` : "";
  return `For ${visible(place.principal)}; scope ${showScope(place)}${namespace}`;
}

function showScope({ scope, of }: Place): string {
  return `${scope} ${of}`.trim();
}

function showValue({ value }: Version): string {
  return value === undefined ? "(deleted)" : quoted(value);
}

function showLabels(labels: Labels, paint: Paint): string {
  const names = LABELS.filter((label) => has(labels, label));
  return names.length > 0 ? paint("yellow", ` [${names.join(", ")}]`) : "";
}

function placeJson({ namespace, principal, scope, of }: Place): object {
  return { namespace, principal, scope, of: of || null };
}

function versionJson({ number, value, labels, origin, time, expires, decision }: Version): object {
  return {
    version: number,
    value: value ?? null,
    deleted: value === undefined,
    labels,
    origin,
    written_at: new Date(time).toISOString(),
    expires_at: expires ? new Date(expires).toISOString() : null,
    decision: decision ?? null,
  };
}
